"""What a running card says of itself: its status line, its activity and how full its context is.

None of it is an event, so no replay has it.
"""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Protocol

import msgspec

Activity = Literal["working", "waiting", "question"]


class ContextUsage(msgspec.Struct, frozen=True):
    tokens: int
    window: int
    input_tokens: int = 0
    output_tokens: int = 0


class Pulse(msgspec.Struct, frozen=True, omit_defaults=True):
    session: str
    """The run, or the person's session, that it belongs to. Any other one starts from nothing."""
    status: str = ""
    status_is_guessed: bool = False
    """A hook wrote it. One that the agent worded itself is not overwritten by hooks."""
    activity: Activity | None = None
    asked_at: int | None = None
    context: ContextUsage | None = None
    setup: Literal["ok", "failed"] | None = None
    created: int = 0
    """How many cards the session has created."""


class Pulses(Protocol):
    @property
    def version(self) -> int:
        """Differs after any change. It is cheap enough to poll."""

    def get(self, card_id: str, session: str) -> Pulse:
        """An empty one if this session has said nothing."""

    def change(self, card_id: str, session: str, edit: Callable[[Pulse], Pulse]) -> None: ...

    def drop(self, card_id: str) -> None: ...


class PulseFiles:
    """A file for each card, since with no service every command is a process of its own."""

    def __init__(self, folder: Path) -> None:
        self.version = 0
        self._folder = folder
        self._lock = threading.Lock()

    def get(self, card_id: str, session: str) -> Pulse:
        try:
            pulse = msgspec.json.decode((self._folder / card_id).read_bytes(), type=Pulse)
        except (FileNotFoundError, msgspec.DecodeError):
            return Pulse(session)
        return pulse if pulse.session == session else Pulse(session)

    def change(self, card_id: str, session: str, edit: Callable[[Pulse], Pulse]) -> None:
        with self._lock:
            before = self.get(card_id, session)
            if (after := edit(before)) == before:
                return
            self._folder.mkdir(exist_ok=True)
            draft = self._folder / f"{card_id}.{os.getpid()}"
            draft.write_bytes(msgspec.json.encode(after))
            draft.replace(self._folder / card_id)
            self.version += 1

    def drop(self, card_id: str) -> None:
        with self._lock:
            try:
                (self._folder / card_id).unlink()
            except FileNotFoundError:
                return
            self.version += 1
