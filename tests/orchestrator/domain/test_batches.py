import pytest

from events import cards
from events.values import Outcome
from orchestrator.domain import batches, commands, runs
from tests.orchestrator.domain.flight import Flight

PREPARED = cards.LandingPrepared("second", "first")


@pytest.fixture
def board():
    """`a` is landing, and has prepared `b` to land with it."""
    board = Flight()
    board.triage("epic", type="epic")
    board.triage("a", "b", parent="epic")
    board.fly(jobs=2)
    board.build("a")
    board.build("b")
    board.tell("b", lambda card: [PREPARED])
    return board


def land_both(board, work):
    ended = cards.RunEnded(board["a"].run.id, Outcome.SUCCEEDED)
    ending = runs.Ending(ended, cards.CardLanded("first", "base"), rides=(batches.Ride("b", work, PREPARED),))
    with board.deciding() as decision:
        runs.end_run(decision, board["a"], ending, "service")


def test_each_card_of_a_batch_is_a_cycle_and_their_epic_is_completed_once(board):
    land_both(board, board["b"].work)
    assert (board.pilot.cycles, board.pilot.epics_to_review) == (3, ("epic",))


def test_a_stop_comes_too_late_once_the_base_has_moved(board):
    board.tell("b", commands.stop)
    land_both(board, board["b"].work)
    assert board["b"].landed == PREPARED


def test_a_card_that_was_reset_meanwhile_is_told_and_not_done(board):
    work = board["b"].work
    board.move("b", "backlog")
    land_both(board, work)
    assert not board["b"].done and "landed as second" in board["b"].notices[0]
