"""A seed of each simulation on PostgreSQL. `HELIX_TEST_DATABASE=postgres` runs them all there."""

import pytest

from tests.simulation import test_autopilot_simulation, test_simulation

pytestmark = pytest.mark.outside


def test_the_rules_hold(tmp_path, postgres_url):
    test_simulation.test_the_rules_hold_whatever_happens(tmp_path, 1, postgres_url)


def test_the_autopilot_keeps_its_word(tmp_path, postgres_url):
    test_autopilot_simulation.test_the_autopilot_keeps_its_word_whatever_happens(tmp_path, 1, postgres_url)
