"""The lease on a card that a person has opened: a lock that the kernel frees when their command dies."""

import os
import signal
from contextlib import AbstractContextManager

import msgspec

from orchestrator.git.disk import discard
from orchestrator.home import Home, file_lock
from orchestrator.operations.takeovers import note_of
from workers.processes.environment import RUN_MARKER
from workers.processes.tree import end_marked

SHELL_MARKER = "HELIX_OPENING_ID"


class Occupant(msgspec.Struct, frozen=True):
    opening_id: str
    session: int
    """That of their terminal."""

    def end_processes(self) -> None:
        """An editor or a tmux server that their shell started has left the terminal's session, and lives."""
        end_marked(RUN_MARKER, self.opening_id)
        end_marked(SHELL_MARKER, self.opening_id, session=self.session, both=True, gently=signal.SIGHUP)

    def remove_scratch(self, home: Home) -> None:
        discard(home.scratch / self.opening_id)


class Seat:
    def __init__(self, home: Home, card_id: str) -> None:
        self._note = note_of(home, card_id)
        # Apart from the notes, since a lock's file must stay, and the notes are listed again and again.
        self._lock = self._note.parent / "locks" / card_id

    def held(self, patience_seconds: float = 0) -> AbstractContextManager[bool]:
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        return file_lock(self._lock, exclusive=True, seconds=patience_seconds)

    def occupant(self) -> Occupant | None:
        try:
            return msgspec.json.decode(self._note.read_bytes(), type=Occupant)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def occupy(self, occupant: Occupant) -> None:
        """It is on disk before the log says that the card is taken, so a power cut leaves none unwatched."""
        with self._note.open("wb") as file:
            file.write(msgspec.json.encode(occupant))
            file.flush()
            os.fsync(file.fileno())

    def vacate(self) -> None:
        self._note.unlink(missing_ok=True)


def occupied_cards(home: Home) -> list[str]:
    return [note.stem for note in home.root.glob("opened/*.json")]
