"""What differs from one runtime to the next."""

from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct, field

from events.values import Conversation, Outage, Outcome, Usage
from workers.agents.interface import Finding, Launch, Report
from workers.processes.watch import Ending


class Invocation(Struct, frozen=True):
    argv: list[str]
    environment: dict[str, str]
    folders: tuple[Path, ...] = ()
    files: dict[Path, str] = field(default_factory=dict)
    """These and the folders are made just before the launch, so that a dry run can print the command."""

    def prepare(self) -> None:
        for folder in self.folders:
            folder.mkdir(parents=True, exist_ok=True)
        for path, text in self.files.items():
            # An earlier process of this run may have left a link there.
            path.unlink(missing_ok=True)
            path.write_text(text, "utf-8")


class Exit(Struct, frozen=True):
    """How the process ended. `summary` reads like "exited with 2"."""

    ending: Ending
    code: int | None
    summary: str
    stderr: str


class Story(Struct):
    """What the output has told so far."""

    steps: int = 0
    """Rises with every sign of progress. A retry notice is not one."""
    answered: bool = False
    retry_notice: str = ""
    """The latest one, until there is progress again."""
    verdict: Report | None = None
    """What the final record said."""
    answer: dict[str, Any] | None = None
    """The structured output."""

    def advance(self, *, answered: bool = False) -> None:
        self.steps += 1
        self.answered |= answered
        self.retry_notice = ""


class Adapter(Protocol):
    """Serves one process. It is made from the agent, the environment and the conversation to resume."""

    story: Story

    def obstacle(self) -> Report | None:
        """An outage that can be seen before any money is spent."""

    def invocation(self, launch: Launch) -> Invocation: ...

    def read(self, chunk: bytes) -> str:
        """Takes in a piece of stdout, and returns what to add to the readable log."""

    def conclude(self, launch: Launch, ended: Exit) -> Report: ...

    def account(self) -> tuple[Usage, Conversation | None]:
        """What this process spent, and the conversation as it left it. Also asked while it runs."""

    def check(self) -> list[Finding]: ...


def result_file(launch: Launch) -> Path:
    return launch.spool_dir / "result.json"


def temporary_dir(launch: Launch) -> Path:
    return launch.spool_dir / "tmp"


def run_variables(launch: Launch) -> dict[str, str]:
    return {
        "HELIX_STAGE": launch.stage,
        "HELIX_CARD_ID": launch.card_id,
        "HELIX_CARD_NAME": launch.card_name.replace("\0", ""),
        "HELIX_RUN_ID": launch.run_id,
        "HELIX_ATTEMPT": str(launch.attempt),
        "HELIX_SPEC_DIR": str(launch.spec_dir),
        "HELIX_RESULT_FILE": str(result_file(launch)),
        "HELIX_MODEL": launch.agent.model or "",
        "HELIX_PROVIDER": launch.agent.provider,
        "HELIX_ATTACHMENTS_DIR": str(launch.attachments_dir or ""),
        "HELIX_EFFORT": launch.effort,
    }


def failure(*detail: str) -> Report:
    return Report(outcome=Outcome.FAILED, detail=": ".join(filter(None, map(str.strip, detail))))


def cut_short(budget: str) -> Report:
    return Report(outcome=Outcome.INTERRUPTED, detail=f"Cut short by {budget}")


def outage(kind: Outage, cause: str, remedy: str = "", resets_at: int | None = None) -> Report:
    detail = f"{cause.strip().rstrip('.')}. {remedy}" if remedy else cause
    return Report(outcome=Outcome.INTERRUPTED, outage=kind, detail=detail, resets_at=resets_at)
