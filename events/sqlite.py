"""The log in a SQLite file, which takes one writer at a time."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from events.database import APPENDED, LOCK_WAIT_SECONDS, REBUILD_HINT, Database, StoreError, Unavailable

LONGEST_PATH_BYTES = 500


def files_of(database: Path) -> list[Path]:
    return [Path(f"{database}{end}") for end in ("", "-wal", "-shm")]


class Sqlite(Database):
    shared = False

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._listeners: list[tuple[str, Callable[[str], None]]] = []
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            max_overflow=-1,
            pool_use_lifo=True,
        )
        # SQLite's own wait for a lock sleeps in steps, which would delay every hand-off between threads.
        super().__init__(str(path), path, engine, writers=1)

        @sa.event.listens_for(self._engine, "connect")
        def _configure(connection: sqlite3.Connection, _: Any) -> None:
            connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'OFF'}")
            # On macOS only this reaches the disk itself; elsewhere it does nothing.
            connection.execute(f"PRAGMA fullfsync={durable}")
            connection.execute("PRAGMA journal_size_limit=67108864")

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.direct() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def direct(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except sa.exc.DatabaseError as error:
            raise self._explained(error.orig) from error

    @contextmanager
    def listening(self, channel: str, hear: Callable[[str], None]) -> Iterator[None]:
        """Hears this process's writes. While a service holds the home, there are no others."""
        self._listeners.append((channel, hear))
        try:
            hear("")
            yield
        finally:
            self._listeners.remove((channel, hear))

    @contextmanager
    def _transaction(self, alone: bool) -> Iterator[sa.Connection]:
        with self.direct() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db
        for channel, hear in tuple(self._listeners):
            if channel == APPENDED:
                hear("")

    def _before_migrating(self) -> None:
        with self.direct() as db:
            db.exec_driver_sql("PRAGMA journal_mode=WAL")

    def _explained(self, error: BaseException | None) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return self.locked()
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
        hint = REBUILD_HINT if "no such table" in str(error) else None
        return StoreError(f"cannot use the database {self.path}: {error}", hint)
