"""The real codex and claude, in their sandboxes, through the service, with the stand-in as their model."""

import json

import pytest

from events.config import Runtime
from tests.harness import quick, result
from tests.real_agents import KEY_VARIABLE, real_environment
from tests.standin import ANSWER_USAGE, StandIn

pytestmark = [pytest.mark.outside, pytest.mark.parametrize("runtime", [Runtime.CODEX, Runtime.CLAUDE])]

DONE = {"text": "All done."}
SPEC = {"shell": 'for name in requirements design tasks; do echo Greet > "$HELIX_SPEC_DIR/$name.md"; done'}
WORK = {"shell": f'echo hello >> "$HELIX_CARD_NAME.txt"; {result(commit_message="Greet")}'}


@pytest.fixture
def model(site, runtime):
    with StandIn() as standin:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", standin.port) | ours
        yield standin


def apply(site, runtime, *tasks, **spec):
    site.apply(*tasks, agent={"runtime": runtime.value}, limits={"implementation": 1}, **spec)


def counts(usage):
    return [usage[f"{kind}_tokens"] for kind in ("input", "cached", "output")]


def answers(runtime, count):
    one = ANSWER_USAGE[runtime]
    return [count * tokens for tokens in (one.input_tokens, one.cached_tokens, one.output_tokens)]


def resume_and_see_that_no_attempt_was_lost(site, model):
    model.play([WORK, DONE, WORK, DONE])
    site.helix("resume")
    site.drained()
    assert len(site.landed()) == 2
    assert {
        event["data"]["attempt"] for event in site.events(types=["RunDispatched"]) if event["data"]["agent"]
    } == {1}
    assert site.events(types=["CardFailed", "RetryScheduled"]) == []


def test_a_card_goes_from_backlog_to_merged_in_one_conversation(site, model, runtime):
    stray = {"shell": f"echo stray > {site.repo}/stray.txt; echo tried-$((1 + 1))"}
    model.play([SPEC, DONE, stray, WORK, DONE, WORK, DONE])
    site.serve()
    apply(
        site, runtime, "a", approvals={"spec": "auto", "implementation": "human"}, verify="grep hello a.txt"
    )
    site.until("a", "implementation_review")
    site.act("judge", "a", implementation=True, approved=False, comments="Say it twice")
    site.until("a", "implementation_review")
    site.act("judge", "a", implementation=True)
    card = site.until("a", "done")

    assert (site.changed_by("a"), site.git("log", "-1", "--format=%s")) == (["a.txt"], "Greet")
    assert (site.repo / "a.txt").read_text() == "hello\nhello\n"
    assert "tried-2" in site.helix("logs", 1)
    assert site.git("status", "--porcelain") == ""
    assert "notices" not in card

    runs = site.history("a", "RunEnded")[:3]
    assert [counts(run["usage"]) for run in runs] == [answers(runtime, count) for count in (2, 3, 2)]
    assert counts(card["usage"]) == answers(runtime, len(model.requests))
    assert len({run["conversation"]["id"] for run in runs}) == 1
    for words in ("You are planning one card", "Say it twice"):
        assert words in json.dumps(model.requests[-1])


def test_logged_out_it_pauses_fails_no_card_and_resumes(site, model, runtime):
    key = site.environment.pop(KEY_VARIABLE[runtime])
    site.serve()
    apply(site, runtime, quick("a"), quick("b"))
    for name in "ab":
        assert "login`" in site.until(name, reason="its login does not work")["queue_reason"]
    assert model.requests == []
    site.stop()
    site.serve(**{KEY_VARIABLE[runtime]: key})
    resume_and_see_that_no_attempt_was_lost(site, model)


def test_through_an_outage_it_pauses_fails_no_card_and_resumes(site, model, runtime):
    model.play([{"shell": "echo half > half.txt"}, {"status": 500}])
    site.serve()
    apply(site, runtime, quick("a"), quick("b"))
    for name in "ab":
        assert "next trial run at" in site.until(name, reason="its provider or the network")["queue_reason"]
    resume_and_see_that_no_attempt_was_lost(site, model)
    assert site.changed_by("a") == ["a.txt", "half.txt"]
    assert counts(site.card("a")["usage"]) == answers(runtime, 3)
