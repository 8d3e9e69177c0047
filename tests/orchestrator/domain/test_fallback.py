from events.config import AgentConfig, Approvals, Gate, Runtime
from events.values import Outage, Outcome, Stage
from orchestrator.domain.times import stamp
from tests.orchestrator.domain.story import AUTO, Story

HOUR = 3600
PAIR = (
    AgentConfig("first", Runtime.COMMAND, fallback="second"),
    AgentConfig("second", Runtime.COMMAND, fallback="first"),
)
SECOND_REVIEWS = Approvals(Gate.AUTO, Gate.AGENT, "second")


def hit_the_limit(story, name, seconds):
    story.end(name, Outcome.INTERRUPTED, outage=Outage.RATE_LIMIT, resets_at=story.now + seconds * 1000)


def test_the_fallback_takes_the_cards_until_the_limit_lifts():
    story = Story(agents=PAIR, approvals=AUTO)
    story.add("a")

    hit_the_limit(story, "a", HOUR)
    story.add("b")
    assert [(story[name].run.agent, story[name].run.attempt) for name in "ab"] == [("second", 1)] * 2

    story.wait(HOUR)
    story.succeed("a")
    assert [story[name].run.agent for name in "ab"] == ["first", "second"]


def test_with_both_limited_a_card_shows_its_reset_time_and_goes_to_whichever_is_back_first():
    story = Story(agents=PAIR)
    story.add("a")
    hit_the_limit(story, "a", 2 * HOUR)
    hit_the_limit(story, "a", HOUR)
    assert f"on first to lift (resumes at {stamp(story.now + 2 * HOUR * 1000)})" in story.reason("a")

    story.wait(HOUR)
    assert story["a"].run.agent == "second"


def test_a_limit_with_no_reset_time_still_gets_its_trial_run():
    story = Story(agents=PAIR, limits={"review": 0})
    story.add("a")
    story.end("a", Outcome.INTERRUPTED, outage=Outage.RATE_LIMIT)
    story.wait(60)
    story.add("b", "c")
    assert [story[name].run.agent for name in "abc"] == ["second", "first", "second"]


def test_other_outages_are_not_handed_over():
    story = Story(agents=PAIR)
    story.add("a")
    story.end("a", Outcome.INTERRUPTED, outage=Outage.LOGIN)
    assert story.reason("a").startswith("Waiting for agent first")


def test_work_that_the_reviewer_built_as_a_fallback_is_reviewed_by_the_other():
    story = Story(agents=PAIR, approvals=SECOND_REVIEWS)
    story.add("a", just_do_it=True)
    hit_the_limit(story, "a", HOUR)
    story.wait(HOUR)
    story.succeed("a")
    assert (story["a"].run.stage, story["a"].run.agent) == (Stage.REVIEW, "first")


def test_the_builder_reviews_only_when_no_other_agent_can():
    for agents, reviewer in [
        (PAIR, "second"),
        ((PAIR[0], AgentConfig("second", Runtime.COMMAND, fallback="codex")), "codex"),
    ]:
        story = Story(agents=agents, approvals=SECOND_REVIEWS)
        story.add("a", just_do_it=True)
        hit_the_limit(story, "a", HOUR)
        story.succeed("a")
        assert (story["a"].run.stage, story["a"].run.agent) == (Stage.REVIEW, reviewer)
