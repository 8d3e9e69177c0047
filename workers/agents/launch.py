"""Running an agent, whatever its runtime."""

import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from events.config import AgentConfig, Runtime
from events.runtimes import ACP_RUNTIMES
from events.values import Conversation, Outage, Outcome, Usage
from workers.agents import rendering
from workers.agents.acp.adapter import Acp
from workers.agents.adapter import Adapter, Exit, cut_short, outage
from workers.agents.claude import Claude
from workers.agents.claude_usage import cap_arguments
from workers.agents.codex import Codex
from workers.agents.command import Command
from workers.agents.cutoff import Allowance, BudgetWatch
from workers.agents.interface import Finding, Launch, Report
from workers.agents.metering import priced
from workers.agents.placeholders import tidy_worktree
from workers.agents.records import chunks_of
from workers.agents.transcript import Transcript
from workers.processes.supervision import CannotStart, StopSignal, describe, supervise
from workers.processes.text import printable, shorten
from workers.processes.watch import Ending

PROMPT, STREAM, LOG = "prompt.md", "stream.jsonl", "log.txt"
_DETAIL_CHARACTERS = 4000
_STOPPED = Report(outcome=Outcome.STOPPED, detail="The run was stopped")
_ADAPTERS: dict[Runtime, Callable[[AgentConfig, Mapping[str, str], Conversation | None], Adapter]] = {
    Runtime.CODEX: Codex,
    Runtime.CLAUDE: Claude,
    Runtime.COMMAND: Command,
    **dict.fromkeys(ACP_RUNTIMES, Acp),
}


def run_agent(
    launch: Launch, stop: StopSignal, on_started: Callable[[int], None], allowance: Allowance | None = None
) -> Report:
    """Returns, or raises, only once none of the agent's processes lives.

    `on_started` is called at most once: not at all if the agent cannot start, and not again if a
    conversation that cannot be resumed makes it start afresh.
    """
    (launch.run_dir / PROMPT).write_text(launch.prompt, "utf-8", errors="replace")
    resumed = resumable(launch.agent, launch.conversation)
    adapter = _adapter(launch.agent, launch.environment, resumed)
    if obstacle := _STOPPED if stop.is_set() else adapter.obstacle():
        _note(launch, obstacle.detail)
        return replace(obstacle, conversation=resumed)
    report = _run_process(adapter, launch, stop, on_started, allowance)
    # A conversation that is gone, damaged or too long fails before the model has said a word.
    if resumed and report.outcome is Outcome.FAILED and not adapter.story.answered:
        _note(launch, f"Conversation {resumed.id} cannot be resumed, so a new one starts")
        adapter = _adapter(launch.agent, launch.environment, None)
        fresh = _run_process(adapter, launch, stop, lambda _: None, allowance)
        report = replace(fresh, usage=report.usage + fresh.usage, agent_ms=report.agent_ms + fresh.agent_ms)
    return report


def salvage(
    agent: AgentConfig, run_dir: Path, conversation: Conversation | None, environment: Mapping[str, str]
) -> Report:
    """What a run spent before the service died. End its processes first: claude saves its cost on exit."""
    adapter = _adapter(agent, environment, resumable(agent, conversation))
    for chunk in chunks_of(run_dir / STREAM):
        adapter.read(chunk)
    usage, conversation = _account(adapter, agent)
    detail = "The service ended during the run"
    return Report(outcome=Outcome.INTERRUPTED, detail=detail, usage=usage, conversation=conversation)


def check_agent(agent: AgentConfig, environment: Mapping[str, str]) -> list[Finding]:
    return _adapter(agent, environment, None).check()


def command_line(launch: Launch) -> list[str]:
    resumed = resumable(launch.agent, launch.conversation)
    return _adapter(launch.agent, launch.environment, resumed).invocation(launch).argv


def _adapter(agent: AgentConfig, environment: Mapping[str, str], resumed: Conversation | None) -> Adapter:
    return _ADAPTERS[agent.runtime](agent, environment, resumed)


def resumable(agent: AgentConfig, conversation: Conversation | None) -> Conversation | None:
    own = conversation and (conversation.runtime, conversation.account) == (agent.runtime, agent.account)
    return conversation if own else None


def _account(adapter: Adapter, agent: AgentConfig) -> tuple[Usage, Conversation | None]:
    usage, conversation = adapter.account()
    return priced(usage, agent.prices), conversation and replace(conversation, account=agent.account)


def _run_process(
    adapter: Adapter,
    launch: Launch,
    stop: StopSignal,
    on_started: Callable[[int], None],
    allowance: Allowance | None,
) -> Report:
    try:
        ended, watch = _supervise(adapter, launch, stop, on_started, allowance)
    except CannotStart as error:
        remedy = "Install it, or correct the agent in the project file."
        report, seconds = outage(Outage.MISSING_CLI, f"Helix {error}", remedy), 0.0
        _note(launch, report.detail)
    else:
        seconds = watch.awake_seconds
        if ended.ending is not Ending.STOPPED:
            report = adapter.conclude(launch, ended)
        else:
            report = _STOPPED if stop.is_set() else cut_short(watch.cut_for)
        if ended.ending is not Ending.EXITED or ended.code != 0:
            _note(launch, f"The agent {ended.summary}")
    finally:
        if launch.agent.runtime is Runtime.CLAUDE:
            for checkout in launch.checkouts:
                tidy_worktree(checkout)
    usage, conversation = _account(adapter, launch.agent)
    if launch.agent.runtime in ACP_RUNTIMES and adapter.story.answered and usage == Usage():
        _note(launch, "The agent told no tokens and no cost, so this run counts against no budget")
    detail = shorten(printable(report.detail), _DETAIL_CHARACTERS)
    return replace(
        report, detail=detail, usage=usage, conversation=conversation, agent_ms=round(seconds * 1000)
    )


def _supervise(
    adapter: Adapter,
    launch: Launch,
    stop: StopSignal,
    on_started: Callable[[int], None],
    allowance: Allowance | None,
) -> tuple[Exit, BudgetWatch]:
    invocation, reading = adapter.invocation(launch), threading.Lock()

    def spent() -> Usage:
        with reading:
            return _account(adapter, launch.agent)[0]

    def overrun() -> str:
        """An agent that has given its verdict spends no more."""
        return allowance.overrun(spent) if allowance and adapter.story.verdict is None else ""

    dollars = allowance.dollars_left() if allowance and launch.agent.runtime is Runtime.CLAUDE else None
    cap = [] if dollars is None else cap_arguments(dollars)
    invocation.prepare()
    watch = BudgetWatch(launch.timeout_seconds, launch.silence_seconds, overrun)
    with (
        (launch.run_dir / STREAM).open("wb") as stream,
        (launch.run_dir / LOG).open("a", encoding="utf-8") as log,
    ):
        # On the CLIs' stderr, the complaints about a dead network never end.
        is_command = launch.agent.runtime is Runtime.COMMAND
        transcript = Transcript(adapter, reading, watch, stream, log, stderr_is_progress=is_command)
        with supervise(
            [*invocation.argv, *cap],
            cwd=launch.worktree,
            environment=invocation.environment,
            stdin=launch.run_dir / PROMPT,
            on_stdout=transcript.on_stdout,
            on_stderr=transcript.on_stderr,
        ) as process:
            spawned_at = time.monotonic()
            on_started(process.pid)
            watch.tick(time.monotonic() - spawned_at)
            ending = process.wait(watch, stop)
        transcript.finish()
    code = process.exit_code if ending is Ending.EXITED else None
    return Exit(ending, code, describe(ending, code, watch), transcript.stderr.text), watch


def _note(launch: Launch, text: str) -> None:
    with (launch.run_dir / LOG).open("a", encoding="utf-8") as log:
        log.write(printable(rendering.notice(text)))
