"""The autopilot from a seed. `HELIX_TEST_SEEDS=1-500` tries more of them."""

import os
from contextlib import closing

import pytest

from orchestrator.projections import rebuild
from orchestrator.simulation.comparison import compare
from tests.simulation.skies import Skies

FIRST, _, LAST = os.environ.get("HELIX_TEST_SEEDS", "1-4").partition("-")
STEPS = 250


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_the_autopilot_keeps_its_word_whatever_happens(tmp_path, seed, database_url):
    with closing(Skies(tmp_path / "home", seed, database_url)) as skies:
        for _ in range(STEPS):
            skies.step()
        skies.fly_to_the_end()
        print(dict(skies.seen))
        assert rebuild.check(skies.engine.database)[1] is None
        with skies.engine.read() as board:
            for limit in (1, 0):
                comparison = compare(board.db, skies.project_id, {"implementation": limit}, None)
                assert comparison.cards + comparison.cards_left_out == len(skies.cards)
