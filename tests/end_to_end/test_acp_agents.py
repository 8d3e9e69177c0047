"""ACP agents through the service: a scripted one, and the real ones with the stand-in as their model."""

import json
import re

import pytest

from events.config import Runtime
from tests import acp_agent
from tests.harness import quick, result
from tests.opened import opened  # noqa: F401
from tests.real_agents import real_environment
from tests.standin import ANSWER_USAGE, StandIn

DONE = {"text": "All done."}
SPEC = {"shell": 'for name in requirements design tasks; do echo Greet > "$HELIX_SPEC_DIR/$name.md"; done'}
WORK = {"shell": f"echo hello > a.txt; {result(commit_message='Greet')}"}


def scripted(site, **stages):
    return {"runtime": "acp", "command": list(acp_agent.command(site.folder / "acp.json", **stages))}


def test_a_scripted_one_waits_out_a_rate_limit_then_builds_and_reviews(site):
    agent = scripted(site, any=[{"error": -32003}]) | {"sandbox": "off"}
    site.serve()
    site.apply(quick("a"), agent=agent, approvals={"implementation": "agent"})
    site.until("a", reason="rate limit")
    scripted(site, implement=[WORK], review=[{"say": '```json\n{"findings": []}\n```'}])
    site.helix("resume")
    card = site.until("a", "done")
    assert site.changed_by("a") == ["a.txt"]
    assert site.events(types=["CardFailed", "RetryScheduled"]) == []
    assert (card["usage"]["input_tokens"], card["usage"].get("cost_usd")) == (200, None)


@pytest.mark.outside
@pytest.mark.parametrize("runtime", [Runtime.QWEN, Runtime.OPENCODE, Runtime.GEMINI])
def test_a_real_one_takes_a_card_from_backlog_to_merged_in_one_conversation(site, runtime):
    stray = {
        "shell": f"echo stray > {site.repo}/stray.txt; board rename . Greeting && echo renamed-$((1 + 1))"
    }
    with StandIn([SPEC, DONE, stray, WORK, DONE]) as model:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", model.port) | ours
        site.serve()
        site.apply("a", agent={"runtime": runtime.value}, verify="grep hello a.txt")
        site.drained(seconds=200)

    card = site.card("Greeting")
    assert (site.changed_by("Greeting"), site.git("log", "-1", "--format=%s")) == (["a.txt"], "Greet")
    assert site.git("status", "--porcelain") == ""
    logs = "".join(path.read_text() for path in site.home.runs.rglob("log.txt"))
    # gemini wraps a command's output at its terminal's width, wherever that falls.
    assert "renamed-2" in logs and "Read-onlyfilesystem" in "".join(logs.split())
    assert set(re.findall(r"(?:Connected|No connection) to ([^\s:]+:\d+)", logs)) <= {
        f"localhost:{model.port}"
    }

    one, runs = ANSWER_USAGE[runtime], site.history("Greeting", "RunEnded")[:2]
    assert [run["usage"]["input_tokens"] for run in runs] == [2 * one.input_tokens, 3 * one.input_tokens]
    assert bool(card["usage"].get("cost_usd")) == (runtime is Runtime.OPENCODE)
    assert len({run["conversation"]["id"] for run in runs}) == 1
    assert "You are planning one card" in json.dumps(model.requests[-1])


@pytest.mark.outside
@pytest.mark.parametrize("runtime", [Runtime.QWEN, Runtime.OPENCODE])
def test_a_person_resumes_a_real_ones_conversation_in_its_sandbox(site, opened, runtime):  # noqa: F811
    with StandIn([WORK, DONE]) as model:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", model.port) | ours
        site.serve()
        site.apply(quick("a"), agent={"runtime": runtime.value}, approvals={"implementation": "human"})
        site.until("a", "implementation_review", seconds=200)
        opened("a", until=DONE["text"]).hang_up()
    assert [back["changed"] for back in site.history("a", "CardHandedBack")] == [False]
