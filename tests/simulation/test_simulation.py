"""A seeded simulation. Each seed is a board of its own, and a failure replays from its seed.

A million steps:

    HELIX_TEST_SEEDS=1-1000 HELIX_TEST_STEPS=1000 pytest -q -n 2 tests/simulation
"""

import os
import shutil
from contextlib import closing

import pytest

from tests.simulation.world import World

FIRST, _, LAST = os.environ.get("HELIX_TEST_SEEDS", "1-4").partition("-")
STEPS = int(os.environ.get("HELIX_TEST_STEPS", 1000))


@pytest.mark.timeout(180 + STEPS // 10)
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_the_rules_hold_whatever_happens(tmp_path, seed, database_url):
    with closing(World(tmp_path / "home", seed, database_url)) as world:
        for _ in range(STEPS):
            world.step()
        world.check_rebuild()
        world.drain()
        world.check_rebuild()
        print(dict(world.oracle.seen))
        assert not world.oracle.runs
    shutil.rmtree(tmp_path / "home")
