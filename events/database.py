"""The SQLite database that holds the log: connections, transactions, migrations and plain errors."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from events.errors import HelixError

FORMAT = "0001"
"""The last migration. Every release that stores something new adds one, so that older releases refuse it."""

LOCK_WAIT_SECONDS = 10
LONGEST_PATH_BYTES = 500
WRITE_ERROR_SECONDS = 2.5 * LOCK_WAIT_SECONDS
"""Whoever must write tries again within this time, so an older failure holds nobody up."""

MIGRATIONS = Path(__file__).with_name("migrations")


class StoreError(HelixError):
    """The database could not be read or written. Nothing of the failed transaction is stored."""

    http_status = 503


class Unavailable(StoreError):
    """The same transaction will work once the disk has room, or the lock is free."""


class Database:
    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.path = path
        self._writer = threading.Lock()
        self._failure: tuple[StoreError, float] | None = None
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            max_overflow=-1,
            pool_use_lifo=True,
        )

        @sa.event.listens_for(self._engine, "connect")
        def _configure(connection: sqlite3.Connection, _: Any) -> None:
            connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'OFF'}")
            # On macOS only this reaches the disk itself; elsewhere it does nothing.
            connection.execute(f"PRAGMA fullfsync={durable}")
            connection.execute("PRAGMA journal_size_limit=67108864")

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent snapshot, which holds no writer up."""
        with self._connected() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """The only writer until it commits, which it does unless the block raises."""
        # SQLite's own wait for a lock sleeps in steps, which would delay every hand-off between threads.
        if not self._writer.acquire(timeout=LOCK_WAIT_SECONDS):
            raise self._locked()
        try:
            with self._connected() as db:
                db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
                db.commit()
            self._failure = None
        except Unavailable as error:
            self._failure = error, time.monotonic()
            raise
        finally:
            self._writer.release()

    @property
    def write_error(self) -> StoreError | None:
        """The full disk or the lock that stopped the last write, if that was just now."""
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
                f"{self.path} has format {found}, from a newer Helix; this one reads up to {FORMAT}",
                "upgrade Helix; nothing was changed",
            )
        # Alembic takes longer to import than most commands take to run.
        from alembic import command, config

        with self._connected() as db:
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.writing() as db:
            settings = config.Config(attributes={"connection": db})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except sa.exc.DatabaseError as error:
            raise self._explained(error.orig) from error

    def _locked(self) -> StoreError:
        return Unavailable(
            f"the database {self.path} is locked by another program, so nothing was changed",
            "close that program, then try again",
        )

    def _explained(self, error: BaseException | None) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return self._locked()
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return Unavailable(
                f"the disk that holds {self.path} is full or failing ({error}), so nothing was changed",
                "free some space, then try again",
            )
        if name.startswith("SQLITE_CANTOPEN") and len(bytes(self.path)) > LONGEST_PATH_BYTES:
            return StoreError(
                f"SQLite cannot open a path of more than {LONGEST_PATH_BYTES} bytes: {self.path}",
                "shorten HELIX_HOME, or put the database elsewhere with HELIX_DATABASE_URL",
            )
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return StoreError(f"{self.path} is damaged: {error}", "restore a backup with `helix import`")
        hint = "`helix replay --rebuild` remakes the projections" if "no such table" in str(error) else None
        return StoreError(f"cannot use the database {self.path}: {error}", hint)


def _format_of(db: sa.Connection) -> str:
    if not sa.inspect(db).has_table("alembic_version"):
        return ""
    return db.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
