"""The database that holds the log: what SQLite and PostgreSQL both give, and their plain errors."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import ClassVar

import sqlalchemy as sa

from events.errors import HelixError

FORMAT = "0001"
"""The last migration. Every release that stores something new adds one, so that older releases refuse it."""

LOCK_WAIT_SECONDS = 10
WRITE_ERROR_SECONDS = 2.5 * LOCK_WAIT_SECONDS
"""Whoever must write tries again within this time, so an older failure holds nobody up."""

APPENDED = "helix_events"
"""The channel that is notified when events are committed."""
REBUILD_HINT = "`helix replay --rebuild` remakes the projections"

MIGRATIONS = Path(__file__).with_name("migrations")


class StoreError(HelixError):
    """The database could not be read or written. Nothing of the failed transaction is stored."""

    http_status = 503


class Unavailable(StoreError):
    """The same transaction will work once the disk has room, the lock is free, or the server is back."""


class Deadlocked(Unavailable):
    """Two writes each held a project that the other needed. This one gave way, and can be tried at once."""


class InDoubt(Unavailable):
    """The one exception: the server was lost during the commit, which may or may not be stored."""


class Database(ABC):
    shared: ClassVar[bool]
    """Whether several processes, on any host, write to it at once."""

    def __init__(self, name: str, path: Path, engine: sa.Engine, writers: int) -> None:
        """`writers` is how many of this process's threads may be in a write at once."""
        self._engine, self._writers = engine, threading.Semaphore(writers)
        self.name = name
        """For messages. It holds no password."""
        self.path = path
        """SQLite's file. On any database, a rebuild keeps its scratch files beside this."""
        self._failure: tuple[StoreError, float] | None = None

    def clock(self) -> int:
        """The database's time, in milliseconds since the epoch."""
        return time.time_ns() // 1_000_000

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot, which holds no writer up."""

    @abstractmethod
    def direct(self) -> AbstractContextManager[sa.Connection]:
        """For tables beside the log and its projections. Each statement commits by itself."""

    @contextmanager
    def writing(self, *, alone: bool = True) -> Iterator[sa.Connection]:
        """Commits unless the block raises. It is the only writer until then, if `alone` or not `shared`."""
        try:
            with self._turn(), self._transaction(alone) as db:
                yield db
                self.commit(db)
            self._failure = None
        except Unavailable as error:
            if not isinstance(error, Deadlocked):
                self._failure = error, time.monotonic()
            raise

    def commit(self, db: sa.Connection, is_stored: Callable[[sa.Connection], bool] | None = None) -> None:
        """Should the server's answer be lost, `is_stored` tells on a new connection what it was."""
        db.commit()

    @abstractmethod
    def listening(self, channel: str, hear: Callable[[str], None]) -> AbstractContextManager[None]:
        """`hear` gets each payload, and "" whenever some may have been missed. It must not block."""

    @property
    def write_error(self) -> StoreError | None:
        """The full disk, the lock or the outage that stopped the last write, if that was just now."""
        failure = self._failure
        return failure[0] if failure and time.monotonic() < failure[1] + WRITE_ERROR_SECONDS else None

    def migrate(self) -> None:
        """Brings the database to today's format. One from a newer release is refused untouched."""
        with self.reading() as db:
            found = _format_of(db)
        if found == FORMAT:
            return
        if found > FORMAT:
            raise StoreError(
                f"{self.name} has format {found}, from a newer Helix; this one reads up to {FORMAT}",
                "upgrade Helix; nothing was changed",
            )
        # Alembic takes longer to import than most commands take to run.
        from alembic import command, config

        self._before_migrating()
        with self.writing() as db:
            settings = config.Config(attributes={"connection": db})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")

    def locked(self) -> StoreError:
        return Unavailable(
            f"the database {self.name} is locked by another program, so nothing was changed",
            "close that program, then try again",
        )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writers.acquire(timeout=LOCK_WAIT_SECONDS):
            raise self.locked()
        try:
            yield
        finally:
            self._writers.release()

    @abstractmethod
    def _transaction(self, alone: bool) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def _before_migrating(self) -> None: ...


def _format_of(db: sa.Connection) -> str:
    if not sa.inspect(db).has_table("alembic_version"):
        return ""
    return db.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
