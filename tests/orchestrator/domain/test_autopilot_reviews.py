"""Reviews, their findings, gates and alignment."""

import pytest

from events.autopilot import Ending
from events.config import Approvals, Gate
from events.tracking import NextAction
from events.values import Status
from tests.orchestrator.domain.flight import DOCUMENTS, Flight, finding

GUIDANCE = (Ending.CHECK, NextAction.GUIDANCE)


@pytest.fixture
def board():
    return Flight()


@pytest.mark.parametrize(
    ("terms", "lines", "files", "then"),
    [
        ({}, 99, 2, "land"),
        ({}, 100, 1, "review"),
        ({}, 3, 3, "review"),
        ({"review_threshold": 0}, 0, 1, "review"),
        ({"auto_review": False}, 500, 9, "land"),
    ],
)
def test_the_size_of_a_build_decides_on_its_review(board, terms, lines, files, then):
    board.triage("a")
    board.fly(**terms)
    board.build("a", lines, files)
    assert board.doing() == [f"{then} a"]
    assert board["a"].run.agent == ("second" if then == "review" else "")


def test_findings_are_followed_two_generations_deep(board):
    board.triage("a")
    board.fly(review_threshold=0)
    for name, found in (("a", "child"), ("child", "grandchild"), ("grandchild", "too deep")):
        board.build(name)
        board.review(name, finding(found), finding("a nit", "low"))
        board.land(name)
    assert board.doing() == ["check"] and board.titled("a nit") is None
    assert "Waiting for a person" in board.reason(board.titled("too deep").id)
    assert list(board.pilot.set_aside) == [board.titled("too deep").id]


def test_a_finding_that_its_fix_does_not_cure_is_filed_again(board):
    board.triage("a")
    board.fly(review_threshold=0)
    board.build("a")
    board.review("a", finding("leak"))
    board.land("a")
    fix = board.titled("leak")
    board.build("leak")
    board.review("leak", finding("leak"))
    again = board.titled("leak")
    assert (again.depends_on, again.tracking.generation) == ((fix.id,), 2)


def test_a_finding_or_proposal_is_filed_once(board):
    board.triage("a", "b")
    board.fly(review_threshold=0, jobs=2)
    for name in "ab":
        board.build(name)
        board.review(name, finding("Leak"), finding("leak."))
    board.land("a", "b")
    board.build("Leak")
    board.review("Leak")
    board.land("Leak")
    board.answer("BUILD", "A.", "New", "new")
    assert [card.name for card in board.board.cards.values() if card.listed] == ["a", "b", "Leak", "New"]


def test_a_review_with_no_verdict_never_passes(board):
    board.triage("a")
    board.fly(review_threshold=0)
    board.build("a")
    board.fail("a", 4)
    assert (board.status("a"), board.doing()) == (Status.IMPLEMENTATION_FAILED, ["check"])


def test_a_kill_neither_skips_a_review_nor_repeats_the_build(board):
    board.triage("a")
    board.fly(review_threshold=0, max_cycles=1)
    board.build("a")
    board.kill()
    assert board.running() == []
    board.fly(review_threshold=0, max_cycles=1)
    board.review("a")
    board.land("a")
    assert (board.pilot.attempted, board.pilot.cycles, board.stop) == (1, 1, (Ending.MAX_CYCLES, None))


def test_work_that_a_service_built_is_reviewed_before_the_autopilot_passes_it():
    board = Flight(auto_start=True)
    board.triage("a")
    board.build("a", lines=0, files=0)
    board.fly()
    assert board.doing() == ["review a"]


def test_a_card_from_the_board_meets_its_human_gates(board):
    board.add("planned", start=False)
    board.triage("a")
    board.fly()
    board.succeed("planned")
    board.complete("a")
    board.answer("STOP")
    assert (board.stop, board.status("planned")) == (GUIDANCE, Status.SPEC_REVIEW)


@pytest.mark.parametrize("action", ["STOP", "BUILD"])
def test_it_works_past_human_gates_until_the_review_lane_is_full(action):
    board = Flight(approvals=Approvals(implementation=Gate.HUMAN))
    board.triage("a", "b", "c")
    board.fly()
    board.build("a")
    board.build("b")
    board.answer(action)
    assert board.stop == GUIDANCE and "2 cards wait for a person" in board.pilot.stopped.detail
    assert not board["c"].begun


def test_a_card_that_became_ready_during_the_check_overrules_its_answer(board):
    board.fly()
    board.triage("b")
    board.answer("STOP")
    assert (board.stop, board.doing()) == (None, ["implement b"])


def test_documents_at_a_human_gate_ask_for_guidance_and_are_no_cycle():
    board = Flight(approvals=Approvals(implementation=Gate.HUMAN))
    board.fly(reviewer="first")
    board.answer("DESIGN")
    design = board.report(work=DOCUMENTS)
    board.answer("DESIGN")
    assert board.stop == GUIDANCE
    board.approve(design)
    board.fly()
    board.succeed(design)
    assert board[design].landed and board.pilot.cycles == 0


def test_an_agent_at_the_gate_rejects_twice_and_then_a_person_decides(board):
    board.triage("a")
    board.fly(approve=True)
    for _ in range(2):
        board.build("a")
        board.review("a", finding("Wrong"))
    board.build("a")
    board.answer("STOP")
    assert board.stop == GUIDANCE and "rejected it twice" in board.reason("a")
    assert board.titled("Wrong") is None


def test_an_agent_passes_both_gates_of_a_card_from_the_board(board):
    board.add("a", start=False)
    board.fly(approve=True)
    board.succeed("a")
    board.review("a", finding("A nit", "low"))
    board.build("a")
    board.review("a")
    board.land("a")
    assert [verdict.by for verdict in board["a"].verdicts] == ["agent:second"] * 2


def test_it_aligns_once_at_each_multiple_whatever_fails(board):
    board.triage(*"abcde")
    board.fly(review_every=2)
    board.complete("a", "b")
    assert board.doing() == ["align"]
    board.report()
    board.fail("c", 4)
    board.complete("d", "e")
    assert board.doing() == ["align"]


@pytest.mark.parametrize("terms", [{"review_every": 0}, {"review_every": 1, "auto_align": False}])
def test_alignment_can_be_turned_off(board, terms):
    board.triage("a", "b")
    board.fly(**terms)
    board.complete("a")
    assert board.doing() == ["implement b"]


def test_an_alignment_that_was_killed_as_it_landed_is_not_repeated(board):
    board.triage("a", "b")
    board.fly(review_every=1)
    board.complete("a")
    alignment = board.report(work=DOCUMENTS)
    board.kill()
    board.fly(review_every=1)
    assert "align" not in board.doing()
    board.succeed(alignment)
    assert board.doing() == ["implement b"]
