"""Usage limits and budgets with the real codex and claude, and the stand-in as their model."""

import json
import time

import pytest

from events.config import Runtime
from orchestrator.domain.times import stamp
from tests.harness import quick
from tests.real_agents import DUMMY_KEY, KEY_VARIABLE, real_environment
from tests.standin import ANSWER_USAGE, StandIn

pytestmark = [pytest.mark.outside, pytest.mark.parametrize("runtime", [Runtime.CODEX, Runtime.CLAUDE])]

HALF = {"shell": "echo half > half.txt"}
TOIL = {"shell": "sleep 0.3"}
FINISH = [{"shell": "echo rest > rest.txt"}, {"text": "All done."}]


@pytest.fixture
def model(site, runtime):
    with StandIn() as standin:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", standin.port) | ours
        yield standin


def see_that_it_lands_whole_in_one_attempt_and_conversation(site, model):
    site.until("a", "done", seconds=120)
    assert site.changed_by("a") == ["half.txt", "rest.txt"]
    assert {run["attempt"] for run in site.history("a", "RunDispatched") if run["agent"]} == {1}
    assert len({run["conversation"]["id"] for run in site.history("a", "RunEnded")[:-1]}) == 1
    assert "half.txt" in json.dumps(model.requests[-1])


def test_a_usage_limit_parks_the_card_until_its_reset_time(site, model, runtime):
    lifts = []

    def limit(_):
        lifts.append(int(time.time()) + 25)
        if runtime is Runtime.CODEX:
            return {"status": 429, "error": {"type": "usage_limit_reached", "resets_at": lifts[0]}}
        told = {"status": "rejected", "reset": str(lifts[0]), "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}
        error = {"type": "rate_limit_error", "message": "limit reached"}
        return {"status": 429, "error": error, "headers": headers | {"retry-after": "7200"}}

    if runtime is Runtime.CLAUDE:
        # Only a subscription has a usage limit with a reset time.
        del site.environment[KEY_VARIABLE[runtime]]
        site.environment["CLAUDE_CODE_OAUTH_TOKEN"] = DUMMY_KEY
    model.play([HALF, limit, *FINISH])
    site.serve()
    site.apply(quick("a"), agent={"runtime": runtime.value})

    reason = site.until("a", reason="Waiting for a rate limit")["queue_reason"]
    # Codex tells the time to the minute.
    resets_at = stamp(1000 * ((lifts[0] // 60 + 1) * 60 if runtime is Runtime.CODEX else lifts[0]))
    assert f"resumes at {resets_at}" in reason
    see_that_it_lands_whole_in_one_attempt_and_conversation(site, model)
    assert site.events(types=["RunDispatched"])[1]["at"] >= resets_at


@pytest.mark.parametrize("key", ["card_tokens", "daily_usd"])
def test_a_budget_stops_a_run_that_would_never_end(site, model, runtime, key):
    agent, limit = {"runtime": runtime.value}, 4000 if key == "card_tokens" else 0.004
    if runtime is Runtime.CODEX and key == "daily_usd":
        agent["prices"] = {"input": 5, "cached": 0.5, "output": 10}
    model.play([HALF, TOIL])
    site.serve()
    site.apply(quick("a"), agent=agent, budget={key: limit})

    usage = site.until("a", reason="card budget" if key == "card_tokens" else "daily budget")["usage"]
    [run] = site.history("a", "RunEnded")
    assert (run["outcome"], run["outage"]) == ("interrupted", None)
    assert run["detail"].startswith("Cut short by")
    # The last request may have been under way.
    answers = usage["input_tokens"] / ANSWER_USAGE[runtime].input_tokens
    assert len(model.requests) - 1 <= answers <= len(model.requests)
    assert (usage["cost_usd"] is None) == (runtime is Runtime.CODEX and "prices" not in agent)

    # What is left is less than the conversation has cost so far, and still pays for its end.
    model.play(FINISH)
    spent = usage["cost_usd"] if key == "daily_usd" else usage["input_tokens"] + usage["output_tokens"]
    site.apply(quick("a"), agent=agent, budget={key: type(limit)(spent * 1.9)})
    see_that_it_lands_whole_in_one_attempt_and_conversation(site, model)
    assert len(site.history("a", "AgentLaunched")) == 2
