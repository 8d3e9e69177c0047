"""How far the log has been read, what has been told, and what is still owed.

It is a file beside the log, not part of it: an export must not carry one home's debts to another.
"""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from orchestrator.git import disk


class Message(Struct):
    title: str
    body: str
    taken_by: set[str] = field(default_factory=set)
    """Any other destination is owed it, so a URL that is corrected gets what the wrong one missed."""


class Outbox(Struct):
    position: int
    at: int
    """Of the event at `position`, which tells this log from another."""
    told: dict[str, str] = field(default_factory=dict)
    """Each subject's latest occasion."""
    messages: dict[str, Message] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        disk.write(path, msgspec.json.encode(self), durable=True)
        disk.flush_folder(path.parent)


def load_outbox(path: Path) -> Outbox | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Outbox)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
