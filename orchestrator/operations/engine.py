"""The one write path: load, decide, schedule, append and project, in one transaction."""

import copy
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct, field
from ulid import ULID

from events import log
from events.cards import RunEnded
from events.database import LOCK_WAIT_SECONDS, Database, InDoubt, StoreError
from events.event import Recorded
from events.postgres import locks
from events.sqlite import Sqlite
from orchestrator.domain.room import Room
from orchestrator.domain.scheduler import schedule
from orchestrator.domain.waits import Cause, Wait, first_line
from orchestrator.home import Home
from orchestrator.operations.later import Later
from orchestrator.operations.pulses import PulseFiles, Pulses
from orchestrator.operations.retrying import commits
from orchestrator.operations.transaction import Tentative
from orchestrator.operations.transaction import Transaction as Transaction
from orchestrator.projections import queries, rebuild, tables
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.locking import Busy, LockingBoard
from orchestrator.settings import Settings

NO_SERVICE = Wait(
    Cause.NO_SERVICE, "Waiting for a worker: no service is running (start one with `helix serve`)"
)
AUTOPILOT_ONLY = Wait(
    Cause.NO_SERVICE,
    "Waiting for a worker: no service is running but that of `helix run` (start `helix serve`)",
)


def new_id(prefix: str) -> str:
    return f"{prefix}_{ULID()}".lower()


class Live(Struct):
    """What changes under a call in this process, and can be watched without asking the database."""

    position: int = 0
    closing: bool = False
    workers: Room = field(default_factory=Room)


class Engine:
    """Without a service there are no workers, so the same operations run and nothing is dispatched."""

    def __init__(self, home: Home, settings: Settings, *, durable: bool = True) -> None:
        home.create()
        self.home = home
        self.settings = settings
        self.database = _open(home, settings, durable)
        self.clock: Callable[[], int] = self.database.clock
        self.new_id: Callable[[str], str] = new_id
        self.trouble: Callable[[], Wait | None] = self._no_service
        """What keeps workers from their work at present. It is not in the log."""
        self.committed: Callable[[Sequence[Recorded]], None] = lambda batch: None
        self.live = Live()
        self.pulses: Pulses = PulseFiles(home.runs)
        self._short_of_workers: list[str] = []
        self._appending = threading.Lock()
        self._later = Later(self._pull)
        self._scope: tuple[frozenset[str] | None, str] = (None, "")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @property
    def workers(self) -> Room:
        """Hosts come and go, and a scoped copy must not schedule for those that it began with."""
        return self.live.workers

    @workers.setter
    def workers(self, workers: Room) -> None:
        self.live.workers = workers

    def _prepare(self) -> None:
        self.database.migrate()
        with self.database.reading() as db:
            missing = tables.missing(db)
        if missing:
            with self.database.writing() as db:
                # Another process may have been first.
                if tables.missing(db):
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
    def write(self, *, pull: bool = True, alone: bool = False) -> Iterator[Transaction]:
        """Nothing is stored if the block raises. `pull=False` is for events that can free no slot.

        On a shared database, positions are provisional within the block, unless it writes `alone`.
        """
        with self.database.writing(alone=alone) as db:
            transaction: Transaction
            if self.database.shared and not alone:
                transaction = Tentative(LockingBoard(db, *self._scope), self.clock, self.new_id)
                yield transaction
                if pull or transaction.recorded:
                    self._place(transaction, pull)
            else:
                position, at = log.head(db)
                # Times never fall as positions rise, even if the clock is set back.
                now, board = max(self.clock(), at), SqlBoard(db, *self._scope)
                transaction = Transaction(board, now=now, position=position, new_id=self.new_id)
                yield transaction
                self._conclude(transaction, pull)
        if transaction.recorded:
            commits.count += 1
            self.committed(transaction.recorded)

    def _place(self, tentative: Tentative, pull: bool) -> None:
        """Schedules and appends, as one writer at a time may. So no two take the same free worker."""
        db = tentative.board.db
        while True:
            # This lock outlasts the database's, until the projects that are short of workers are noted.
            if not self._appending.acquire(timeout=LOCK_WAIT_SECONDS):
                raise self.database.locked()
            try:
                locks.hold_the_end(db, len(tentative.recorded))
                board = tentative.board.afresh()
                placed = tentative.placed(board)
                self._conclude(placed, pull, board.hold_if_free(self._short_of_workers if pull else ()))
                return tentative.adopt(placed, board)
            except Busy as busy:
                locks.let_go_of_the_end(db)
                needed = busy.project_ids
            finally:
                self._appending.release()
            tentative.board.hold(needed)

    def _conclude(self, transaction: Transaction, pull: bool, busy: Collection[str] = ()) -> None:
        """The `busy` projects are short of workers, but other writers have them. They keep their turns."""
        board, short, recorded = transaction.board, self._short_of_workers, transaction.recorded
        may_have_room = not recorded or any(isinstance(each.event, RunEnded) for each in recorded)
        if pull:
            room = queries.free_workers(board, self.workers)
            if short and room.landings > 0:
                room.landers = queries.landers(board)
            in_reach = [project_id for project_id in short if project_id not in busy]
            short = [*(each for each in short if each in busy), *schedule(transaction, room, in_reach)]
        if recorded:
            log.append(board.db, recorded)
            board.flush()
            try:
                self.database.commit(board.db, lambda db: log.holds(db, recorded[-1]))
            except InDoubt:
                # Whichever way it went, no project may be forgotten, nor a free worker.
                self._short_of_workers[:] = dict.fromkeys([*self._short_of_workers, *short])
                self._later.ask()
                raise
            self.live.position = transaction.position
        self._short_of_workers[:] = short
        if busy and may_have_room:
            self._later.ask()

    def _no_service(self) -> Wait | None:
        if not self.database.shared:
            return NO_SERVICE
        # It imports this module.
        from orchestrator.operations.homes import is_served_from_elsewhere

        return None if is_served_from_elsewhere(self) else NO_SERVICE

    def _pull(self) -> None:
        with self.write():
            pass

    def close(self) -> None:
        self._later.cancel()
        self.database.close()


def _open(home: Home, settings: Settings, durable: bool) -> Database:
    if not (url := settings.postgres_url):
        return Sqlite(settings.database_path or home.database, durable=durable)
    try:
        from events.postgres.database import Postgres
    except ImportError as error:
        raise StoreError(
            f"HELIX_DATABASE_URL names PostgreSQL, whose driver cannot be loaded ({first_line(str(error))})",
            "install it with `pip install 'helix-orchestrator[postgres]'`",
        ) from error
    return Postgres(url, home.database, durable=durable)
