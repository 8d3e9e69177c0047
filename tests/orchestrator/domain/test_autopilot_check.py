"""What the autopilot does with each answer of `check`."""

import pytest

from events.autopilot import Ending
from events.tracking import NextAction
from orchestrator.domain.autopilot.steering import BUILDS_FOLLOWED
from tests.orchestrator.domain.flight import DOCUMENTS, Flight


@pytest.fixture
def board():
    board = Flight()
    board.fly(reviewer="first")
    return board


@pytest.mark.parametrize("action", ["BACKFILL", "WAIT", "GUIDANCE", "STOP"])
def test_these_stop_the_run_even_if_the_check_filed_a_card(board, action):
    board.answer(action, "An idea")
    assert (board.stop, board.pilot.stopped.detail, board.running()) == (
        (Ending.CHECK, action),
        "Because",
        [],
    )


@pytest.mark.parametrize("action", ["DESIGN", "POLISH", "ALIGN"])
def test_these_run_once_between_builds(board, action):
    board.answer(action)
    assert board.doing() == [action.lower()]
    board.report("a")
    board.complete("a")
    board.answer(action)
    board.report()
    board.answer(action)
    assert board.stop == (Ending.NO_PROGRESS, action)


def test_design_and_polish_cannot_take_turns_for_ever(board):
    for action in ("DESIGN", "POLISH"):
        board.answer(action)
        board.succeed(board.report(work=DOCUMENTS))
    board.answer("DESIGN")
    assert (board.stop, board.pilot.cycles) == ((Ending.NO_PROGRESS, NextAction.DESIGN), 0)


def test_build_takes_what_the_check_filed_and_stops_on_a_repeat_with_nothing_ready(board):
    board.answer("BUILD", "a")
    board.complete("a")
    board.answer("BUILD")
    board.answer("BUILD")
    assert board.stop == (Ending.NO_PROGRESS, NextAction.BUILD)


def test_build_cannot_go_on_filing_cards_that_never_land(board):
    for number in range(BUILDS_FOLLOWED):
        board.answer("BUILD", f"Idea {number}")
        board.move(board.titled(f"Idea {number}").id, "done")
        board.build(f"Idea {number}")
    board.answer("BUILD", "Yet another")
    assert board.stop == (Ending.NO_PROGRESS, NextAction.BUILD)


def test_align_stops_the_run_when_alignment_is_off():
    board = Flight()
    board.fly(auto_align=False)
    board.answer("ALIGN")
    assert board.stop == (Ending.CHECK, NextAction.ALIGN)


def test_a_check_that_fails_is_an_error(board):
    board.fail(board.pilot.errand, 4)
    assert (board.stop, board.pilot.stopped.detail) == ((Ending.ERROR, None), "check failed: why")


def test_a_design_has_a_critique_by_the_other_agent():
    board, agents = Flight(), []
    board.fly()
    board.answer("DESIGN")
    while board.doing() == ["design"]:
        agents.append(board[board.pilot.errand].run.agent)
        board.report()
    assert (agents, board.doing()) == (["first", "second", "first"], ["check"])


def test_a_killed_design_is_taken_up_without_another_check(board):
    board.answer("DESIGN")
    board.kill()
    board.fly(reviewer="first")
    assert board.doing() == ["design"]
    board.report(work=DOCUMENTS)
    board.kill()
    board.fly(reviewer="first")
    assert board.doing() == ["land"]
