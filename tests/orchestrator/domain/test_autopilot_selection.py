"""Which cards the autopilot takes, how many, and what it does when they fail or people step in."""

import pytest

from events.autopilot import Ending
from events.config import Approvals, Budget, Gate
from events.errors import HelixError
from events.values import Outage, Outcome, Stage
from orchestrator.domain import commands, pauses
from orchestrator.domain.autopilot.selection import next_card
from orchestrator.domain.filing import supersede
from tests.orchestrator.domain.flight import Flight
from tests.orchestrator.domain.story import AUTO

HUMAN = Approvals(implementation=Gate.HUMAN)


@pytest.fixture
def board():
    return Flight()


def test_it_goes_by_priority_then_clarity_then_age_and_next_agrees(board):
    board.triage("old")
    board.triage("clear", acceptance="It works")
    board.triage("urgent", priority="high")
    board.triage("last", priority="low", lowest=True)
    board.triage("late", priority="critical", after=["old"])
    board.triage("low", priority="low")
    board.triage("never", eligible=False, priority="critical")
    board.fly()
    for name in ("urgent", "clear", "old", "late", "low", "last"):
        assert board.doing() == [f"implement {name}"]
        if name == "urgent":
            assert next_card(board.board, board.project, board.pilot.terms).id == "clear"
        board.complete(name)
    assert board.doing() == ["check"]


def test_an_epic_keeps_the_focus_then_counts_as_a_cycle_and_is_reviewed(board):
    board.triage("epic", type="epic", spec_id="FEAT-1")
    board.triage("a", parent="epic")
    board.triage("b", parent="epic", priority="low")
    board.fly()
    board.triage("urgent", priority="critical")
    board.complete("a")
    assert (board.doing(), board.pilot.focus) == (["implement b"], "epic")
    board.complete("b")
    assert board["epic"].done and (board.pilot.cycles, board.pilot.focus) == (3, "")
    assert board.doing() == ["review"] and board[board.pilot.errand].errand.scope == "FEAT-1"
    board.report()
    assert board.doing() == ["implement urgent"]


def test_the_focus_heeds_dependencies_and_is_dropped_when_no_child_can_go(board):
    board.triage("epic", type="epic")
    board.triage("never", eligible=False)
    board.triage("a", parent="epic")
    board.triage("b", parent="epic", after=["never"])
    board.fly()
    board.complete("a")
    assert (board.doing(), board.pilot.focus) == (["check"], "")


def test_the_fourth_failure_blocks_a_card_for_later_runs_too(board):
    board.triage("bad", "good")
    board.triage("after", after=["bad"])
    board.fly()
    for seconds in (5, 10, 20):
        board.fail("bad")
        assert (board["bad"].retry_at - board.now, board.doing()) == (seconds * 1000, [])
    board.fail("bad")
    board.complete("good")
    board.answer("STOP")
    assert (list(board.pilot.set_aside), board.pilot.attempted, board.pilot.cycles) == (["bad"], 2, 1)
    board.fly()
    assert board.doing() == ["check"]


def test_three_blocked_cards_in_a_row_stop_it(board):
    board.triage("a", "b", "c", "d")
    board.fly(backoff_ms=0)
    for name in "abc":
        board.fail(name, 4)
    assert board.stop == (Ending.BLOCKED, None) and "three cards in a row" in board.pilot.stopped.detail
    assert not board["d"].begun


@pytest.mark.parametrize("approvals", [Approvals(), HUMAN])
def test_a_reviewed_build_between_failures_breaks_the_row(approvals):
    board = Flight(approvals=approvals)
    board.triage("a", "b", "good", "c", "d")
    board.fly(review_threshold=0)
    board.fail("a", 4)
    board.fail("b", 4)
    board.build("good")
    board.review("good")
    if approvals != HUMAN:
        board.land("good")
    board.fail("c", 4)
    assert board.doing() == ["implement d"]


@pytest.mark.parametrize(("jobs", "limit"), [(1, 5), (3, 1), (2, 0)])
def test_jobs_stands_in_for_the_limit(jobs, limit):
    board = Flight(limits={"implementation": limit})
    board.triage(*"abcde")
    board.fly(jobs=jobs)
    assert board.running() == list("abcde"[:jobs])
    board.complete("a")
    assert board.running() == list("abcde"[1 : jobs + 1])


def test_max_cycles_counts_what_is_under_way_but_not_what_failed(board):
    board.triage(*"abcde")
    board.fly(jobs=4, max_cycles=2)
    assert board.running() == ["a", "b"]
    board.fail("a", 4)
    board.complete("b", "c")
    assert board.stop == (Ending.MAX_CYCLES, None) and not board["d"].begun


def test_max_cycles_of_zero_starts_nothing(board):
    board.triage("a")
    board.fly(max_cycles=0)
    assert (board.stop, board.running()) == ((Ending.MAX_CYCLES, None), [])


def test_an_epic_does_not_take_the_count_past_max_cycles(board):
    board.triage("epic", type="epic")
    board.triage("a", parent="epic")
    board.fly(max_cycles=1, auto_review=False)
    board.complete("a")
    assert board["epic"].done and (board.pilot.cycles, board.stop) == (1, (Ending.MAX_CYCLES, None))


def test_a_build_at_a_gate_counts_once_against_max_cycles():
    board = Flight(approvals=HUMAN)
    board.triage("a", "b", "c")
    board.fly(jobs=2, max_cycles=2)
    board.build("a")
    assert board.running() == ["b"]
    board.approve("a")
    board.land("a")
    board.build("b")
    assert (board.pilot.cycles, board.stop) == (1, (Ending.MAX_CYCLES, None)) and not board["c"].begun


def test_a_resumed_run_carries_on_the_counts_and_spends_no_attempt(board):
    board.triage("a", "b", "c")
    board.fly(max_cycles=2)
    board.complete("a")
    board.kill()
    board.fly(max_cycles=2)
    assert (board.doing(), board["b"].run.attempt) == (["implement b"], 1)
    board.complete("b")
    assert (board.pilot.cycles, board.stop) == (2, (Ending.MAX_CYCLES, None))


def test_a_build_that_lands_after_a_kill_still_counts(board):
    board.triage("a", "b")
    board.fly(max_cycles=1)
    board.build("a")
    board.kill()
    board.land("a")
    board.fly(max_cycles=1)
    assert (board.pilot.cycles, board.stop) == (1, (Ending.MAX_CYCLES, None)) and not board["b"].begun


def test_an_epic_whose_children_landed_after_a_kill_is_reviewed_once(board):
    board.triage("epic", type="epic")
    board.triage("a", "b", parent="epic")
    board.fly(jobs=2)
    board.build("a")
    board.build("b")
    board.kill()
    board.land("a")
    board.wait(1)
    board.land("b")
    board.fly()
    assert (board.pilot.cycles, board.pilot.epics_to_review, board.doing()) == (3, ("epic",), ["review"])


def test_a_service_spends_nothing_on_what_a_killed_run_left():
    board = Flight(approvals=AUTO)
    board.triage("building", "landing")
    board.fly(jobs=2)
    board.build("landing")
    board.kill()
    board.configure(approvals=AUTO, auto_start=True)
    board.refuse_landing("landing")
    assert board.running() == [] and "`helix run`" in board.reason("landing")
    board.start("building")
    assert board.doing() == ["implement building"]


def test_after_until_work_lands_and_no_agent_starts(board):
    board.triage("small", "large", "failing", "later")
    board.fly(jobs=3, until_at=board.now + 60_000)
    board.wait(60)
    board.fail("failing")
    board.build("large", lines=500)
    board.complete("small")
    board.wait(60)
    assert (board.stop, board.running()) == ((Ending.UNTIL, None), [])
    assert board["small"].landed and not board["large"].done and not board["later"].begun


def test_an_orphan_is_taken_back_only_once_it_is_old_enough(board):
    board.triage("old", "new")
    board.move("old", "implementation")
    board.wait(100)
    board.move("new", "implementation")
    board.fly(jobs=2, orphan_ms=100_000)
    assert board.doing() == ["implement old"]


def test_an_orphan_is_not_handed_to_the_service(board):
    board.triage("a")
    board.move("a", "implementation")
    board.fly(orphan_ms=0, max_cycles=0)
    assert board.running() == [] and "`helix run`" in board.reason("a")


def test_it_waits_out_a_rate_limit_and_says_so_even_in_a_new_run(board):
    board.triage("a")
    board.fly()
    board.end("a", Outcome.INTERRUPTED, outage=Outage.RATE_LIMIT, resets_at=board.now + 600_000)
    board.kill()
    board.fly()
    assert board.stop is None and "Waiting for a rate limit on first" in board.awaited()
    board.wait(600)
    assert board.doing() == ["implement a"]


@pytest.mark.parametrize("outage", [Outage.LOGIN, Outage.MISSING_CLI, Outage.SANDBOX])
def test_an_agent_that_cannot_work_is_an_error_and_the_next_run_tries_at_once(board, outage):
    board.triage("a", "b")
    board.fly()
    board.end("a", Outcome.INTERRUPTED, outage=outage)
    assert board.stop == (Ending.ERROR, None) and "paused because" in board.pilot.stopped.detail
    board.fly()
    assert (board.doing(), board["a"].run.attempt) == (["implement a"], 1)


def test_a_card_over_its_budget_is_set_aside_and_the_daily_budget_stops_the_run():
    board = Flight(budget=Budget(card_tokens=100, daily_tokens=150))
    board.triage("dear", "b", "c")
    board.fly(backoff_ms=0)
    board.end("dear", Outcome.FAILED, tokens=100)
    board.wait(0)
    board.succeed("b", tokens=50)
    board.land("b")
    assert board.stop == (Ending.BLOCKED, None) and "daily budget" in board.pilot.stopped.detail
    assert (board.pilot.usage.tokens, list(board.pilot.set_aside), board["c"].begun) == (150, ["dear"], False)


def test_a_steering_command_that_cannot_run_leaves_nothing_for_a_service_to_spend_on():
    board = Flight(auto_start=True)
    board.tell_project(pauses.pause_project, "by hand")
    board.fly(Stage.DESIGN)
    assert board.stop == (Ending.ERROR, None)
    board.tell_project(pauses.resume_project)
    assert board.running() == []


def test_a_card_superseded_in_mid_run_is_no_cycle_and_closes_with_its_successor(board):
    board.triage("old", "new")
    board.fly()
    board.tell("old", lambda card: supersede(board.board, card, board["new"]))
    board.build("old")
    board.complete("new")
    assert board["old"].done and not board["old"].landed and board.pilot.cycles == 1


@pytest.mark.parametrize(
    ("deed", "then"),
    [
        (lambda board: board.tell("a", commands.stop), "b"),
        (lambda board: board.move("a", "done"), "b"),
        (lambda board: board.move("a", "backlog"), "a"),
    ],
)
def test_a_person_may_stop_close_or_reset_the_card_under_way(board, deed, then):
    board.triage("a", "b")
    board.fly()
    deed(board)
    board.build("a")
    assert (board.doing(), board.pilot.cycles, board["a"].work) == ([f"implement {then}"], 0, None)


def test_it_waits_for_a_card_that_the_service_runs():
    board = Flight(approvals=AUTO)
    board.add("theirs", just_do_it=True)
    board.triage("ours", after=["theirs"])
    board.fly()
    assert board.doing() == ["implement theirs"] and "the service" in board.awaited()
    board.succeed("theirs")
    board.review("theirs")
    board.land("theirs")
    assert board.doing() == ["implement ours"]


def test_a_project_has_one_autopilot_at_a_time(board):
    board.fly()
    with pytest.raises(HelixError, match="already at work"):
        board.fly()
