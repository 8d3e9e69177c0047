from events.values import Outcome, Stage, Status
from orchestrator.operations.progress import progress_view
from tests.orchestrator.domain.story import AUTO, Story


def test_failures_back_off_for_5_10_and_20_seconds_and_the_fourth_fails_the_card():
    story = Story()
    story.add("a")
    for attempt, seconds in ((2, 5), (3, 10), (4, 20)):
        story.fail("a")
        story.wait(seconds - 0.001)
        assert story.reason("a").startswith("Waiting for a retry")
        story.wait(0.001)
        assert story["a"].run.attempt == attempt

    story.fail("a")

    assert (story.status("a"), story.reason("a")) == (Status.SPEC_FAILED, "Failed: why")


def test_a_card_keeps_its_slot_in_back_off_and_gives_it_up_when_it_has_failed():
    story = Story(limits={"planning": 1})
    story.add("a", "b")
    story.fail("a", times=3)
    assert story.running() == []

    story.fail("a")
    assert story.running() == ["b"]


def test_attempts_count_per_stage_and_reset_on_a_start_or_a_rejection():
    story = Story()
    story.add("a")
    story.fail("a", times=4)
    story.start("a")
    assert story["a"].run.attempt == 1

    for verdict in (story.reject, story.approve):
        story.fail("a", times=3)
        story.wait(20)
        story.succeed("a")
        verdict("a")
        assert story["a"].run.attempt == 1


def test_an_interrupted_run_costs_no_attempt():
    story = Story()
    story.add("a")
    for _ in range(6):
        story.end("a", Outcome.INTERRUPTED)
    assert story["a"].run.attempt == 1


def landing_story():
    story = Story(approvals=AUTO)
    story.add("a", just_do_it=True)
    story.succeed("a")
    return story


def test_a_landing_gets_four_repairs():
    story = landing_story()
    for attempt in (2, 3, 4, 5):
        story.refuse_landing("a")
        assert (story["a"].run.stage, story["a"].run.attempt) == (Stage.IMPLEMENT, attempt)
        story.succeed("a")

    story.refuse_landing("a")

    assert story.reason("a") == "Failed: It conflicts, after 4 repairs"


def test_a_landings_own_failures_take_nothing_from_the_repairs():
    story = landing_story()
    story.fail("a", times=3)
    story.wait(20)
    story.refuse_landing("a")

    story.fail("a", times=3)

    assert story.reason("a").startswith("Waiting for a retry")


def test_a_landing_that_fails_after_the_last_repair_is_still_retried():
    story = landing_story()
    for _ in range(4):
        story.refuse_landing("a")
        story.succeed("a")

    story.fail("a")

    assert story.reason("a").startswith("Waiting for a retry")


def test_a_repair_meets_its_gate_again():
    story = Story()
    story.add("a", just_do_it=True)
    story.succeed("a")
    story.approve("a")
    story.refuse_landing("a")

    story.succeed("a")

    assert story.reason("a") == "Waiting for a person to approve its implementation"


def test_a_phase_is_split_into_work_review_and_the_rest():
    story = Story()
    story.add("a")
    story.wait(2)
    story.end("a", Outcome.FAILED, agent_ms=2000)
    story.wait(5)
    story.wait(3)
    story.succeed("a", agent_ms=3000)
    story.wait(60)
    story.approve("a")
    story.wait(100)

    phase = progress_view(story["a"], story.now, story.now)["specification"]

    seconds = [phase[f"{kind}_seconds"] for kind in ("working", "review", "queued")]
    assert (phase["attempts"], seconds) == (2, [5, 60, 5])
