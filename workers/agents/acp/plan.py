"""What passes between the service and the client process."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from workers.processes.sandbox import Sandbox


class Plan(Struct, frozen=True, kw_only=True):
    sandbox: Sandbox | None
    named: tuple[tuple[str, int], ...] = ()
    """The local and private addresses that the sandbox may reach."""
    folders: tuple[str, ...] = ()
    """Those that the agent works in, beside the worktree."""
    attended: bool = False
    """The agent has a person's terminal, and speaks no protocol."""
    resume: str = ""
    model: str = ""
    effort: str = ""
    linger_seconds: float = 0
    appendix: str = ""
    """Follows the prompt. With no prompt, the client stops once it has a session."""

    def encoded(self) -> str:
        return msgspec.json.encode(self, enc_hook=str).decode()


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def read_plan(path: Path) -> Plan:
    return msgspec.json.decode(path.read_bytes(), type=Plan, dec_hook=lambda kind, text: kind(text))
