"""Scripts named codex and claude that replay what the real CLIs wrote."""

import json
import shutil
from pathlib import Path

import pytest

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage, Outcome, Usage
from tests.workers.agents.runs import Runs
from workers.agents.launch import salvage
from workers.agents.records import MAX_LINE_BYTES
from workers.processes import watch

STREAMS = Path(__file__).with_name("streams")
RUNTIMES = {"codex": Runtime.CODEX, "claude": Runtime.CLAUDE}
both = pytest.mark.parametrize("cli", RUNTIMES)


@pytest.fixture
def runs(tmp_path, cli):
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in ("cat", "head", "tail", "sleep", "env"):
        (folder / tool).symlink_to(shutil.which(tool))
    environment = {"PATH": str(folder), "HOME": str(tmp_path), "S": str(STREAMS / cli)}
    runs = Runs(tmp_path, AgentConfig(cli, RUNTIMES[cli]), environment)
    for tool in ("bwrap", "socat", "sandbox-exec"):
        install(runs, tool, "")
    return runs


def install(runs, name, script):
    program = runs.root / "bin" / name
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)


def play(runs, script, **changes):
    install(runs, runs.agent.name, f'[ "$1" = sandbox ] && exit 0\n{script}')
    return runs.run(**changes)


@pytest.mark.parametrize(
    ("cli", "first", "second"),
    [
        ("codex", Usage(3300, 3000, 60), Usage(2200, 2000, 40)),
        ("claude", Usage(2600, 2000, 40, 0.002), Usage(1300, 1000, 20, 0.001)),
    ],
)
def test_a_resumed_run_counts_only_its_own_usage(runs, first, second):
    report = play(runs, 'cat "$S-ok.jsonl"')
    assert (report.outcome, report.detail, report.usage) == (Outcome.SUCCEEDED, "Done.", first)
    assert "echo hello > b.txt" in runs.log and "\n    hello\n" in runs.log and runs.log.endswith("Done.\n")
    resumed = play(runs, 'cat "$S-resume.jsonl"', conversation=report.conversation)
    assert (resumed.usage, resumed.conversation.total) == (second, first + second)


@pytest.mark.parametrize(
    ("cli", "stream", "code", "outage", "words"),
    [
        ("codex", "401", 1, Outage.LOGIN, "codex login"),
        ("codex", "429", 1, Outage.RATE_LIMIT, "usage limit"),
        ("codex", "500", 1, Outage.PROVIDER, "high demand"),
        ("codex", "no-sandbox", 0, Outage.SANDBOX, "user namespaces"),
        ("claude", "401", 1, Outage.LOGIN, "claude auth login"),
        ("claude", "429", 1, Outage.RATE_LIMIT, "5-hour limit"),
        ("claude", "500", 1, Outage.PROVIDER, "Internal server error"),
        ("claude", "no-sandbox", 1, Outage.SANDBOX, "apt install"),
    ],
)
def test_what_is_not_the_cards_fault_is_an_outage(runs, stream, code, outage, words):
    report = play(runs, f'cat "$S-{stream}.jsonl"; exit {code}')
    assert (report.outcome, report.outage) == (Outcome.INTERRUPTED, outage)
    assert words in report.detail


@pytest.mark.parametrize("cli", ["claude"])
def test_claude_tells_when_its_limit_lifts(runs):
    assert play(runs, 'cat "$S-429.jsonl"; exit 1').resets_at == 1_798_919_136_000


@both
def test_a_missing_cli_and_a_broken_sandbox_are_seen_before_any_run(runs, cli):
    assert runs.run().outage is Outage.MISSING_CLI
    for program in (cli, "bwrap", "sandbox-exec"):
        install(runs, program, "echo 'bwrap: Creating new namespace failed' >&2; exit 1")
    report = runs.run()
    assert report.outage is Outage.SANDBOX
    assert "Creating new namespace failed" in report.detail
    assert runs.pids == []


@both
def test_dying_at_start_up_with_exit_0_is_a_failure(runs, cli):
    report = play(runs, "echo 'bad config' >&2")
    assert report.outcome is Outcome.FAILED
    assert report.detail == f"{cli} exited with 0 before it had finished: bad config"


@both
def test_an_agent_that_finishes_and_never_exits_is_ended_and_counts(runs, monkeypatch):
    monkeypatch.setattr(watch, "LINGER_SECONDS", 0.1)
    assert play(runs, 'cat "$S-ok.jsonl"; sleep 300').outcome is Outcome.SUCCEEDED


@both
@pytest.mark.parametrize(
    ("script", "outage"),
    [
        ('head -n 1 "$S-ok.jsonl"; : > said; sleep 300', Outage.PROVIDER),
        ('head -n 3 "$S-ok.jsonl"; : > said; sleep 300', None),
        (
            'head -n 3 "$S-ok.jsonl"; while :; do echo "$RETRY"; : > said; echo x >&2; sleep 0.02; done',
            Outage.PROVIDER,
        ),
    ],
    ids=["no answer", "in mid-run", "only retry notices"],
)
def test_whose_fault_silence_is(runs, cli, script, outage):
    lines = (STREAMS / f"{cli}-500.jsonl").read_text().splitlines()
    runs.environment["RETRY"] = next(line for line in lines if "Reconnecting" in line or "api_retry" in line)
    report = play(runs, script, silence_seconds=0.2, on_started=lambda _: runs.wait_for("said"))
    assert (report.outcome, report.outage) == (Outcome.INTERRUPTED if outage else Outcome.FAILED, outage)
    assert report.conversation is not None


@both
def test_unknown_odd_and_huge_records_are_kept_and_passed_over(runs):
    odd = [
        '{"type": "novelty"}',
        '{"type": "rate_limit_event", "rate_limit_info": {"status": "allowed_warning", "resetsAt": 1}}',
        '{"type": "assistant", "message": {"content": [7, {"type": "text", "text": "cut \\ud83d"}]}}',
        '{"type": "item.completed", "item": null}',
        "[" * 100_000,
        "not json",
        "x" * (MAX_LINE_BYTES + 1),
    ]
    (runs.worktree / "odd").write_text("\n".join(odd) + "\n")
    report = play(runs, 'cat odd; printf %s "$(cat "$S-ok.jsonl")"; echo nonsense > "$HELIX_RESULT_FILE"')
    assert (report.outcome, report.resets_at) == (Outcome.SUCCEEDED, None)
    assert (runs.last.run_dir / "stream.jsonl").read_text().startswith("\n".join(odd))
    assert len(runs.log) < 5000


@pytest.mark.parametrize("cli", ["claude"])
def test_the_last_of_several_results_counts(runs):
    report = play(runs, 'cat "$S-ok.jsonl" "$S-resume.jsonl"')
    assert (report.detail, report.usage) == ("Resumed.", Usage(3900, 3000, 60, 0.003))


@both
def test_a_conversation_that_cannot_be_resumed_starts_afresh(runs, cli):
    script = 'case "$*" in *lost-thread*) echo "no such thread" >&2; exit 1;; esac; cat "$S-ok.jsonl"'
    report = play(runs, script, conversation=Conversation(RUNTIMES[cli], "lost-thread", Usage(100, 0, 10)))
    assert (report.outcome, report.usage) == (Outcome.SUCCEEDED, report.conversation.total)
    assert len(runs.pids) == 1
    assert "cannot be resumed" in runs.log


@both
def test_another_runtimes_conversation_is_not_resumed(runs):
    play(runs, 'echo "$@" > arguments; cat "$S-ok.jsonl"', conversation=Conversation("other", "their-thread"))
    assert "their-thread" not in (runs.worktree / "arguments").read_text()


@pytest.mark.parametrize(("cli", "key"), [("codex", "CODEX_API_KEY"), ("claude", "ANTHROPIC_API_KEY")])
@pytest.mark.parametrize("subscription", [True, False])
def test_a_subscription_withholds_the_api_key(runs, cli, key, subscription):
    runs.environment[key] = "dummy"
    play(runs, "env > seen", agent=AgentConfig(cli, RUNTIMES[cli], subscription=subscription))
    assert (f"{key}=dummy" in (runs.worktree / "seen").read_text()) != subscription


@pytest.mark.parametrize(("cli", "spent"), [("codex", Usage(700, 0, 7)), ("claude", Usage(2600, 2000, 2))])
def test_a_cut_stream_is_salvaged(runs, cli, spent):
    run_dir, stream = runs.launch().run_dir, (STREAMS / f"{cli}-ok.jsonl").read_bytes()
    earlier = Conversation(RUNTIMES[cli], "earlier", Usage(5))
    nothing = salvage(runs.agent, run_dir, earlier, runs.environment)
    assert (nothing.outcome, nothing.usage, nothing.conversation) == (Outcome.INTERRUPTED, Usage(), earlier)

    (run_dir / "stream.jsonl").write_bytes(stream[:-30])
    opening = json.loads(stream.splitlines()[0])
    session = opening.get("thread_id") or opening["session_id"]
    rollout = runs.root / f".codex/sessions/2027/01/02/rollout-2027-{session}.jsonl"
    rollout.parent.mkdir(parents=True)
    info = {"total_token_usage": {"input_tokens": 700, "output_tokens": 7}}
    rollout.write_text(json.dumps({"payload": {"type": "token_count", "info": info}}))
    report = salvage(runs.agent, run_dir, earlier, runs.environment)
    assert (report.usage, report.conversation.id) == (spent, session)
