import pytest

from events.errors import HelixError
from events.values import Priority, Status
from orchestrator.domain import commands
from tests.orchestrator.domain.story import AUTO, Story


def test_a_finished_card_hands_its_slot_to_the_most_urgent_one_then_the_oldest():
    story = Story(limits={"planning": 1, "review": 0})
    story.add("a", "old", "young")
    story.add("urgent", priority=Priority.HIGH)

    story.succeed("a")
    assert story.running() == ["urgent"]
    assert story.reason("old") == "Waiting for planning capacity (limit 1)"

    story.succeed("urgent")
    assert story.running() == ["old"]


def test_cards_under_way_go_before_started_ones_and_those_before_the_backlog():
    story = Story(workers=1, auto_start=True, approvals=AUTO)
    story.add("under-way", priority=Priority.LOW)
    story.add("backlog", priority=Priority.CRITICAL, start=False)
    story.add("started")

    story.succeed("under-way")
    assert story.running() == ["under-way"]

    story.succeed("under-way", "under-way")
    assert story.running() == ["started"]


def test_the_backlog_is_pulled_only_with_auto_start():
    story = Story()
    story.add("a", start=False)
    assert story.running() == []

    story.configure(auto_start=True)
    assert story.running() == ["a"]


def test_a_full_review_lane_holds_back_only_cards_that_have_not_begun():
    story = Story(limits={"review": 1})
    story.add("a", "b")
    story.succeed("a", "b")
    story.add("new")
    assert story.reason("new") == "Waiting for review capacity (limit 1)"

    story.reject("a")
    assert story.running() == ["a"]


def test_now_passes_the_review_limit_and_not_the_planning_limit():
    story = Story(limits={"review": 1, "planning": 1})
    story.add("in-review")
    story.succeed("in-review")
    story.add("a", "b")

    story.start("a", now=True)
    story.start("b", now=True)

    assert story.running() == ["a"]
    assert story.reason("b") == "Waiting for planning capacity (limit 1)"


def test_cards_land_one_at_a_time_and_a_full_landing_lane_holds_back_new_ones():
    story = Story(limits={"landing": 2}, approvals=AUTO)
    story.add("a", "b", just_do_it=True)
    story.succeed("a", "b")
    story.add("new")
    assert story.reason("b") == "Waiting for a landing: another card is landing"
    assert story.reason("new") == "Waiting for landing capacity (limit 2)"

    story.succeed("a")
    assert story.running() == ["b", "new"]


def test_a_lower_limit_stops_no_run():
    story = Story()
    story.add("a", "b", "c", "d")

    story.configure(limits={"planning": 1, "review": 0})
    story.succeed("a")

    assert story.running() == ["b", "c"]


def test_a_card_behind_a_dependency_blocks_nobody_and_starts_when_it_is_done():
    story = Story(limits={"planning": 1}, approvals=AUTO)
    story.add("a", just_do_it=True)
    story.add("dependent", after=["a"], priority=Priority.CRITICAL)
    story.add("other")
    assert story.running() == ["a", "other"]
    assert story.reason("dependent") == 'Waiting for dependency "a"'

    story.succeed("a", "a", "other")
    assert story.running() == ["dependent", "other"]


def test_a_dependency_that_leaves_done_is_unmet_again():
    story = Story()
    story.add("a", start=False)
    story.add("b", after=["a"], start=False)
    story.tell("a", commands.move, Status.DONE)

    story.tell("a", commands.move, Status.BACKLOG)
    story.start("b")

    assert story.reason("b") == 'Waiting for dependency "a"'


def test_a_move_launches_nothing_approves_nothing_and_takes_no_slot():
    story = Story(limits={"implementation": 1}, auto_start=True)
    story.add("moved")
    story.succeed("moved")

    story.tell("moved", commands.move, Status.IMPLEMENTATION)
    story.add("other", just_do_it=True)
    story.start("moved")

    assert story.running() == ["other"]
    assert story.status("moved") is Status.SPEC_REVIEW


def test_a_stopped_run_keeps_its_slot_until_it_is_gone_and_its_result_does_not_count():
    story = Story(limits={"planning": 1})
    story.add("a", "b")
    story.tell("a", commands.stop)
    assert story.running() == ["a"]

    story.succeed("a")

    assert story.running() == ["b"]
    assert story["a"].spec is None
    assert story.reason("a") == "Waiting for a person to start it: user stopped it"


def test_a_landing_that_has_moved_the_base_counts_though_it_was_stopped():
    story = Story(approvals=AUTO)
    story.add("a", just_do_it=True)
    story.succeed("a")

    story.tell("a", commands.stop)
    story.succeed("a")

    assert story.status("a") is Status.DONE


def test_starting_a_running_or_queued_card_changes_nothing():
    story = Story(workers=1)
    story.add("running", "queued")
    before = list(story.log)

    story.start("running")
    story.start("queued")

    assert story.log == before


def test_a_project_with_no_repository_takes_cards_and_refuses_to_start_them():
    story = Story(repositories=())
    story.add("a", start=False)
    with pytest.raises(HelixError, match="has no repository"):
        story.start("a")


def test_projects_take_turns_at_a_shared_worker():
    story = Story(workers=1, limits={"review": 0})
    story.configure("q", limits={"review": 0})
    story.add("p1", "p2", "p3", "p4")
    story.add("q1", "q2", project="q")

    order = []
    while story.running():
        order += story.running()
        story.succeed(order[-1])

    assert order == ["p1", "p2", "q1", "p3", "q2", "p4"]


def test_the_start_of_a_run_records_what_the_card_waited_for():
    story = Story(limits={"implementation": 1})
    story.add("dependency", start=False)
    story.add("holder", just_do_it=True)
    story.add("a", after=["dependency"], just_do_it=True)
    story.wait(3)
    story.tell("dependency", commands.move, Status.DONE)
    story.wait(4)

    story.succeed("holder")

    assert story.log[-2].event.waited_ms == {"dependency": 3000, "implementation": 4000}
