from events import cards
from events.values import Outage, Outcome
from orchestrator.domain import commands, pauses
from tests.orchestrator.domain.story import AUTO, Story


def test_a_rate_limit_pauses_that_agent_alone_until_its_reset_and_costs_no_attempt():
    story = Story(limits={"planning": 1, "review": 0})
    story.add("a")
    story.add("other", agent="second")

    story.end("a", Outcome.INTERRUPTED, outage=Outage.RATE_LIMIT, resets_at=story.now + 600_000)
    assert story.running() == ["other"]
    story.succeed("other")
    story.wait(599)
    assert story.reason("a").startswith("Waiting for a rate limit on first to lift (resumes at")

    story.wait(1)
    assert story["a"].run.attempt == 1


def test_trials_run_one_at_a_time_after_a_minute_doubling_to_thirty():
    story = Story()
    story.add("a")
    story.end("a", Outcome.INTERRUPTED, outage=Outage.PROVIDER)
    story.add("b")
    for minutes in (1, 2, 4, 8, 16, 30, 30):
        story.wait(minutes * 60 - 1)
        assert story.running() == []
        story.wait(1)
        assert story.running() == ["a"]
        story.end("a", Outcome.INTERRUPTED, outage=Outage.PROVIDER)
    story.wait(1800)

    story.succeed("a")

    assert story.running() == ["b"]


def test_a_trial_that_is_stopped_hands_the_trial_on():
    story = Story()
    story.add("a")
    story.end("a", Outcome.INTERRUPTED, outage=Outage.LOGIN)
    story.add("b", "c")
    story.wait(60)

    story.tell("a", commands.stop)
    story.end("a", Outcome.INTERRUPTED)

    assert story.running() == ["b"]


def test_three_failed_cards_in_a_row_pause_the_agent_until_it_is_resumed():
    story = Story(workers=1, limits={"planning": 1})
    story.add("a", "b", "c", "d")
    for name in "abc":
        story.fail(name, times=4)
    assert "three cards in a row failed" in story.reason("d")

    story.tell_project(pauses.resume_project)
    assert story.running() == ["d"]


def test_a_card_that_lands_breaks_the_row():
    story = Story(limits={"implementation": 1}, approvals=AUTO)
    story.add("a", "b", "good", "c", "d", just_do_it=True)
    story.fail("a", times=4)
    story.fail("b", times=4)
    story.succeed("good", "good")

    story.fail("c", times=4)

    assert story.running() == ["d"]


def test_a_paused_project_lets_runs_finish_and_starts_and_lands_nothing():
    story = Story(approvals=AUTO)
    story.add("a", just_do_it=True)
    story.tell_project(pauses.pause_project, "for lunch")
    story.add("b")

    story.succeed("a")
    assert {story.reason(name) for name in "ab"} == {"Waiting for the project to be resumed: for lunch"}

    story.tell_project(pauses.resume_project)
    assert story.running() == ["a", "b"]


def test_cards_that_fail_by_conflicts_pause_no_agent():
    story = Story(approvals=AUTO)
    for name in "abc":
        story.add(name, just_do_it=True)
        while not story[name].failed:
            story.succeed(name)
            story.end(name, Outcome.REFUSED, cards.LandingRejected("It conflicts", "", conflict=True))
    story.add("d")
    assert story.running() == ["d"]
