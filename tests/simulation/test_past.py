"""The board at a moment, from the projections, against a fold of the whole log up to it."""

import json
import os
from contextlib import closing

import msgspec
import pytest

from events import log
from orchestrator.domain.board import fold
from orchestrator.domain.memory import MemoryBoard
from orchestrator.operations import boards, replaying
from orchestrator.operations.moments import Moment
from orchestrator.operations.registry import Call
from orchestrator.operations.views import card_view, project_view
from orchestrator.projections.past import Sieve
from tests.simulation.world import World

FIRST, _, LAST = os.environ.get("HELIX_TEST_SEEDS", "1-2").partition("-")


def plain(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_every_moment_equals_a_replay_of_the_whole_log(tmp_path, seed):
    with closing(World(tmp_path / "home", seed)) as world:
        for _ in range(400):
            world.step()
        call, whole = Call(world.engine, "user:tester"), MemoryBoard()
        with world.engine.read() as board:
            history = list(log.read(board.db))
        positions = {*world.random.sample(range(1, len(history)), 60), len(history)}
        for each in history:
            fold(whole, [(each.position, each.stream, each.at, each.actor, each.event)])
            if each.position in positions and each.project_id:
                check(call, whole, each)


def check(call, whole, event):
    project, at = event.project_id, Moment(event.position)
    listed = (card for card in whole.cards.values() if card.listed and card.project_id == project)
    cards = plain([card_view(whole, card) for card in listed])

    past = plain(replaying.board(call, at, project))
    assert past["cards"] == cards
    assert past["project"] == plain(project_view(whole.project(project)))

    view = plain(boards.view(call, project, at, Sieve(priority="medium"), limit=1000))
    assert view["event"]["position"] == event.position
    for column in view["columns"]:
        members = [card for card in cards if card["column"] == column["name"]]
        wanted = [card for card in members if card["priority"] == "medium"]
        assert (column["total"], column["count"]) == (len(members), len(wanted))
        assert states(column["cards"]) == states(wanted)


def states(cards):
    return {card["id"]: (card["status"], card.get("queue_reason")) for card in cards}
