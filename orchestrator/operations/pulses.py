"""What a running card says of itself: its status line, its activity and how full its context is.

None of it is an event, so no replay has it.
"""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Protocol

import msgspec

FILE = "pulse.json"

Activity = Literal["working", "waiting", "question"]
_Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class ContextUsage(msgspec.Struct, frozen=True):
    """As of the agent's last answer."""

    tokens: _Tokens
    window: Annotated[int, msgspec.Meta(ge=1, le=10**12)]
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0


class Pulse(msgspec.Struct, frozen=True, omit_defaults=True):
    status: str = ""
    status_is_guessed: bool = False
    """A hook wrote it. One that the agent worded itself is not overwritten by hooks."""
    activity: Activity | None = None
    asked_at: int | None = None
    """Set while the card's own agent has a question open. No hook and no other card can change it."""
    context: ContextUsage | None = None
    setup: Literal["ok", "failed"] | None = None
    created: int = 0
    """How many cards the session has created."""


class Pulses(Protocol):
    """A `session` is a run, or a person's time in a card that they opened."""

    version: int
    """Differs after any change. It costs nothing to poll."""

    def get(self, card_id: str, session: str) -> Pulse:
        """An empty one if this session has said nothing."""

    def change(self, card_id: str, session: str, edit: Callable[[Pulse], Pulse]) -> None: ...


class PulseFiles:
    """A file in each session's folder, since with no service every command is a process of its own."""

    def __init__(self, runs: Path) -> None:
        self.version = 0
        self._runs = runs
        self._lock = threading.Lock()

    def get(self, card_id: str, session: str) -> Pulse:
        try:
            return msgspec.json.decode((self._runs / card_id / session / FILE).read_bytes(), type=Pulse)
        except (FileNotFoundError, msgspec.DecodeError):
            return Pulse()

    def change(self, card_id: str, session: str, edit: Callable[[Pulse], Pulse]) -> None:
        with self._lock:
            before = self.get(card_id, session)
            if (after := edit(before)) == before:
                return
            folder = self._runs / card_id / session
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder.parent / f".{FILE}.{os.getpid()}"
            draft.write_bytes(msgspec.json.encode(after))
            draft.replace(folder / FILE)
            self.version += 1
