"""What goes into an agent's run, and what comes out of it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from events.config import AgentConfig
from events.values import Conversation, Outage, Outcome, Usage
from orchestrator.autopilot.results import ProposedCard


class Launch(Struct, frozen=True, kw_only=True):
    agent: AgentConfig
    stage: str
    card_id: str
    card_name: str
    run_id: str
    attempt: int
    prompt: str
    conversation: Conversation | None
    """The card's last conversation, resumed if this runtime still has it."""
    worktree: Path
    spec_dir: Path
    spool_dir: Path
    """The run's own folder that the agent may write in. It is removed afterwards."""
    run_dir: Path
    """Holds `prompt.md`, the raw `stream.jsonl` and the readable `log.txt`. The agent cannot write here."""
    private: tuple[Path, ...]
    """The orchestrator's state, which the agent may not read where its sandbox can see to that."""
    environment: Mapping[str, str]
    """From `workers.processes.environment`, with the run's marker."""
    timeout_seconds: float
    silence_seconds: float
    beside: tuple[Path, ...] = ()
    """The checkouts of the project's other repositories."""
    attachments_dir: Path | None = None
    scratches: Path | None = None
    """Holds the spool and attachments of every run, of which a sandbox shows only this run's."""
    effort: str = ""
    result_type: type | None = None
    """The shape of the answer that is asked of a runtime with structured output."""
    on_context: Callable[[int, int], None] = lambda tokens, window: None
    """Hears how full the context is, from a runtime that says so in its output."""

    @property
    def checkouts(self) -> tuple[Path, ...]:
        return (self.worktree, *self.beside)


class Report(Struct, frozen=True, kw_only=True):
    """`SUCCEEDED` means only that the agent ended well: the job still looks for evidence.

    `outage` comes with `INTERRUPTED`. `detail` is the cause, or after a success the agent's last words.
    """

    outcome: Outcome
    detail: str = ""
    outage: Outage | None = None
    resets_at: int | None = None
    """When a rate limit lifts, in milliseconds since the epoch."""
    usage: Usage = Usage()
    """This run's alone."""
    conversation: Conversation | None = None
    agent_ms: int = 0
    commit_message: str = ""
    cards: tuple[ProposedCard, ...] = ()
    result: dict[str, Any] | None = None
    """The structured answer, else the result file. The stage has yet to validate it."""
    result_error: str = ""
    """Why the result file of codex or claude could not be read."""


class Finding(Struct, frozen=True):
    """One line of `helix doctor`. A failure has a remedy."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""
