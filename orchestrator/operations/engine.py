"""The one write path: load, decide, schedule, append and project, in one transaction."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from ulid import ULID

from events import log
from events.database import Database
from events.event import Recorded
from orchestrator.domain.decision import Decision
from orchestrator.domain.scheduler import Room, schedule
from orchestrator.domain.waits import Cause, Wait
from orchestrator.home import Home
from orchestrator.operations.pulses import PulseFiles, Pulses
from orchestrator.projections import queries, rebuild, tables
from orchestrator.projections.board import SqlBoard
from orchestrator.settings import Settings

NO_SERVICE = Wait(
    Cause.NO_SERVICE, "Waiting for a worker: no service is running (start one with `helix serve`)"
)
AUTOPILOT_ONLY = Wait(
    Cause.NO_SERVICE,
    "Waiting for a worker: no service is running but that of `helix run` (start `helix serve`)",
)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def new_id(prefix: str) -> str:
    return f"{prefix}_{ULID()}".lower()


class Live(Struct):
    """What a follower of the log in this process can watch without asking the database."""

    position: int = 0
    closing: bool = False


class Transaction(Decision):
    board: SqlBoard


class Engine:
    """Without a service there are no workers, so the same operations run and nothing is dispatched."""

    def __init__(self, home: Home, settings: Settings, *, durable: bool = True) -> None:
        home.create()
        self.home = home
        self.settings = settings
        self.database = Database(settings.database_path or home.database, durable=durable)
        self.clock: Callable[[], int] = wall_clock
        self.new_id: Callable[[str], str] = new_id
        self.workers = Room()
        self.trouble: Callable[[], Wait | None] = lambda: NO_SERVICE
        """What keeps workers from their work at present. It is not in the log."""
        self.committed: Callable[[Sequence[Recorded]], None] = lambda batch: None
        self.live = Live()
        self.pulses: Pulses = PulseFiles(home.root / "pulses")
        self._short_of_workers: list[str] = []
        self._scope: tuple[frozenset[str] | None, str] = (None, "")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        self.database.migrate()
        with self.database.reading() as db:
            missing = tables.missing(db)
        if missing:
            with self.database.writing() as db:
                tables.recreate(db)
                rebuild.project(db, db)

    def scoped(self, visible: frozenset[str] | None, preferred: str) -> "Engine":
        """For one call, in which names find only what is in these organisations."""
        scoped = copy.copy(self)
        scoped._scope = (visible, preferred)
        return scoped

    def preferring(self, organization: str) -> "Engine":
        return self.scoped(self._scope[0], organization)

    @contextmanager
    def read(self) -> Iterator[SqlBoard]:
        with self.database.reading() as db:
            yield SqlBoard(db, *self._scope)

    @contextmanager
    def write(self, *, pull: bool = True) -> Iterator[Transaction]:
        """Nothing is stored if the block raises. `pull=False` is for events that can free no slot."""
        with self.database.writing() as db:
            position, at = log.head(db)
            board = SqlBoard(db, *self._scope)
            # Times never fall as positions rise, even if the clock is set back.
            transaction = Transaction(board, now=max(self.clock(), at), position=position, new_id=self.new_id)
            yield transaction
            short = self._short_of_workers
            if pull:
                short = schedule(transaction, queries.free_workers(board, self.workers), short)
            if transaction.recorded:
                log.append(db, transaction.recorded)
                board.flush()
                db.commit()
                self.live.position = transaction.position
            self._short_of_workers[:] = short
        if transaction.recorded:
            self.committed(transaction.recorded)

    def close(self) -> None:
        self.database.close()
