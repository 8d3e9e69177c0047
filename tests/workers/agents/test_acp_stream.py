"""What the adapter makes of an ACP agent's messages."""

import json
import random

import pytest

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage, Outcome, Usage
from tests.workers.agents.runs import Runs
from workers.agents.acp.adapter import Acp
from workers.agents.acp.profiles import interactive
from workers.agents.adapter import Exit
from workers.processes.watch import Ending

SESSION = {"type": "session", "id": "s", "resumable": True}


def update(kind, **fields):
    params = {"update": {"sessionUpdate": kind, **fields}}
    return {"type": "message", "message": {"method": "session/update", "params": params}}


def say(text, **fields):
    return update("agent_message_chunk", content={"text": text}, **fields)


def end(reason="end_turn", **fields):
    return {"type": "message", "message": {"result": {"stopReason": reason, **fields}}}


def error(code, message, step="prompt", **data):
    return {"type": "error", "step": step, "error": {"code": code, "message": message, "data": data}}


def priced(amount, currency="USD"):
    return update("usage_update", used=7, cost={"amount": amount, "currency": currency})


def heard(*records, runtime=Runtime.QWEN, earlier=None):
    adapter = Acp(AgentConfig("a", runtime), {"HOME": "/nonexistent"}, earlier)
    adapter.read("".join(f"{json.dumps(record)}\n" for record in (SESSION, *records)).encode())
    return adapter


@pytest.mark.parametrize(
    ("records", "outage"),
    [
        ([error(-32000, "Authentication required", "session")], Outage.LOGIN),
        ([error(-32603, "Internal error", details='401 {"type":"error"}')], Outage.LOGIN),
        ([error(-32603, "Internal error", details='529 {"type":"error"}')], Outage.PROVIDER),
        ([error(-32603, "Internal error", details="Connection error.")], Outage.PROVIDER),
        ([error(429, "Slow down")], Outage.RATE_LIMIT),
        ([error(-32003, "No")], Outage.RATE_LIMIT),
        ([say("Ran into this error: Rate limit exceeded."), end()], Outage.RATE_LIMIT),
        ([error(-32603, "Bad settings", "session")], Outage.PROVIDER),
        ([error(-32603, "Internal error", details="400 the prompt is 500 tokens too long")], None),
        ([end("refusal")], None),
    ],
)
def test_whose_fault_it_is(records, outage):
    verdict = heard(*records).story.verdict
    assert (verdict.outcome, verdict.outage) == (Outcome.INTERRUPTED if outage else Outcome.FAILED, outage)


def test_silence_is_the_providers_fault_unless_a_tool_is_running(tmp_path):
    launch = Runs(tmp_path, AgentConfig("a", Runtime.QWEN), {}).launch()
    silent = Exit(Ending.SILENT, None, "was silent", "")
    begun, done = (update("tool_call", toolCallId="t", status=s) for s in ("in_progress", "completed"))
    assert heard(begun).conclude(launch, silent).outcome is Outcome.FAILED
    assert heard(begun, done).conclude(launch, silent).outage is Outage.PROVIDER


ANSWER = say("", _meta={"usage": {"inputTokens": 10, "outputTokens": 2, "cachedReadTokens": 4}})
TURN = end(usage={"inputTokens": 1, "outputTokens": 2, "totalTokens": 13, "cachedReadTokens": 10})


@pytest.mark.parametrize(
    ("runtime", "records", "spent"),
    [
        (Runtime.QWEN, [ANSWER, ANSWER], Usage(20, 8, 4)),
        (Runtime.GEMINI, [update("usage_update", used=7)] * 2, Usage(14)),
        (Runtime.ACP, [TURN, priced(3.5)], Usage(11, 10, 2, 1.5)),
        (Runtime.ACP, [TURN, priced(0.5)], Usage(11, 10, 2, 0.5)),
        (Runtime.ACP, [TURN, priced(0)], Usage(11, 10, 2)),
        (Runtime.ACP, [TURN, priced(9, "credits")], Usage(11, 10, 2)),
        (Runtime.OPENCODE, [TURN, priced(2)], Usage(11, 10, 2)),
    ],
)
def test_what_a_resumed_run_spent(runtime, records, spent):
    earlier = Conversation(runtime, "s", Usage(100, 50, 10, 2.0))
    assert heard(*records, runtime=runtime, earlier=earlier).account()[0] == spent


def test_no_message_however_damaged_breaks_the_adapter():
    chance = random.Random(7)
    tool = update(
        "tool_call", toolCallId="t", status="failed", title="x", content=[{"content": {"text": "y"}}]
    )

    def damaged(value):
        if chance.random() < 0.1:
            return chance.choice([None, -1, 1e400, 10**30, "", [], [[]], {}, True])
        return {key: damaged(item) for key, item in value.items()} if isinstance(value, dict) else value

    for _ in range(500):
        records = chance.choices([ANSWER, TURN, tool, priced(1), say("{}"), error(1, "x", details="y")], k=6)
        usage, _ = heard(*map(damaged, records)).account()
        assert 0 <= usage.cached_tokens <= usage.input_tokens and usage.cost_usd in (None, 1)


def test_the_command_that_resumes_a_conversation_for_a_person():
    agent = AgentConfig("a", Runtime.OPENCODE, model="m", provider="p")
    assert interactive(agent, "s") == ["opencode", "--model", "p/m", "--session", "s"]
    assert interactive(AgentConfig("a", Runtime.QWEN), None) == ["qwen"]
    assert interactive(AgentConfig("a", Runtime.ACP, ("x",)), "s") is None
