"""What the web board offers for a card."""

import pytest

from events.config import Approvals
from orchestrator.domain import actions, commands, editing
from orchestrator.domain.remedies import free_a_slot, remedy_for
from orchestrator.domain.waits import Cause
from tests.orchestrator.domain.story import Story


@pytest.fixture
def board():
    board = Story(approvals=Approvals())
    board.add("a", start=False)
    return board


def buttons(board):
    return [action.label for action in actions.offered(board["a"], board.board.project("p"))]


def drags(board):
    """A question mark follows what is asked first, and None is a refusal."""
    meanings = actions.drops(board["a"], board.board.project("p")).values()
    return [m.label + "?" * bool(m.confirm) if isinstance(m, actions.Action) else None for m in meanings]


def test_buttons_and_drags_follow_a_card_through_its_life(board):
    close = "Close without landing?"
    assert buttons(board) == ["Start", "Archive"]
    assert drags(board) == ["Start", "Start without a spec", None, close]
    board.start("a")
    assert buttons(board) == ["Stop", "Reset", "Archive"]
    assert drags(board) == ["Reset?", None, None, close]
    board.succeed("a")
    assert drags(board) == ["Reset?", "Approve the spec", None, close]
    board.approve("a")
    board.tell("a", commands.stop)
    board.succeed("a")
    assert buttons(board) == ["Start", "Reset", "Archive"]
    board.start("a")
    board.fail("a", times=4)
    assert buttons(board) == ["Retry", "Reset", "Archive"]
    board.start("a")
    board.succeed("a")
    assert drags(board) == ["Reset?", None, "Approve the changes", "Approve the changes"]
    board.approve("a")
    board.succeed("a")
    assert drags(board) == ["Reset?", None, None, None]
    board.tell("a", editing.archive, True)
    assert (buttons(board), drags(board)) == (["Restore"], [None] * 4)


def test_each_thing_to_judge_is_another_revision(board):
    board.start("a")
    seen = []
    for verdict in (board.reject, board.approve, board.reject, board.approve):
        board.succeed("a")
        seen.append(actions.revision_of(board["a"]))
        verdict("a")
    assert len(set(seen)) == 4


def test_a_next_step_is_a_button_unless_it_needs_a_terminal(board):
    remedies = [free_a_slot(board["a"]), *(remedy_for(board["a"], cause) for cause in Cause)]
    typed = {r.command for r in remedies if r.command and not actions.for_command(r.command, "a")}
    assert not [command for command in typed if {"start", "stop", "approve", "resume"} & {*command.split()}]
    assert "helix serve" in typed
    retry = actions.for_command(remedy_for(board["a"], Cause.RETRY).command, "a")
    assert retry.calls == (("cards.stop", {"card": "a"}), ("cards.start", {"card": "a"}))
    review = actions.for_command(remedy_for(board["a"], Cause.GATE).command, "b")
    assert (review.opens, review.calls) == ("a", ())
