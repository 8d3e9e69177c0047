"""Connections, transactions, the clock and plain errors."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateIndex

from events.database import (
    LOCK_WAIT_SECONDS,
    REBUILD_HINT,
    Database,
    Deadlocked,
    InDoubt,
    StoreError,
    Unavailable,
)
from events.postgres import listener, locks
from events.postgres.address import Address

KEPT_CONNECTIONS = 8
MOST_CONNECTIONS = 16
MOST_WRITERS = 10
"""Writers keep their connections while they wait for locks. The rest are for heartbeats and readers."""
CLOCK_SECONDS = 1
"""A transaction asks the server's time unless that was done so lately."""
DOUBT_SECONDS = 10
"""How long a lost commit waits for the server, to learn whether it was stored."""

_TIME = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_PASSING = ("08", "40", "53", "57", "58", "25P03", "25006")
"""SQLSTATEs of a lost connection, a full disk, a restart, a silent writer, and a standby."""


@compiles(CreateIndex, "postgresql")
def _as_partial_as_on_sqlite(create: CreateIndex, compiler: Any, **options: Any) -> str:
    """A table that gave `postgresql_where` itself would make every start import this dialect."""
    dialects = create.element.dialect_options
    dialects["postgresql"]["where"] = dialects["sqlite"]["where"]
    statement: str = compiler.visit_create_index(create, **options)
    return statement


class Postgres(Database):
    shared = True

    def __init__(self, url: str, path: Path, *, durable: bool = True) -> None:
        self._address = Address(url, durable=durable)
        self._ahead_us, self._asked_at = 0, 0.0
        engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._address.connect,
            pool_size=KEPT_CONNECTIONS,
            max_overflow=MOST_CONNECTIONS - KEPT_CONNECTIONS,
            pool_timeout=LOCK_WAIT_SECONDS,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        super().__init__(self._address.name, path, engine, MOST_WRITERS)

    def clock(self) -> int:
        """This host's clock only counts on from the server's last answer."""
        return (time.time_ns() // 1000 + self._ahead_us) // 1000

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._connected("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as db:
            yield db
            # After a rollback, psycopg would prepare every statement afresh.
            db.commit()

    def direct(self) -> AbstractContextManager[sa.Connection]:
        return self._connected("")

    def commit(self, db: sa.Connection, is_stored: Callable[[sa.Connection], bool] | None = None) -> None:
        try:
            db.commit()
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
            db.rollback()
            stored = is_stored and self._ask_again(is_stored)
            if stored is None:
                raise InDoubt(
                    f"the database {self.name} was lost in a commit, which may or may not be stored",
                    "when it is back, look at `helix events` before you try again",
                ) from error
            if not stored:
                raise

    def listening(self, channel: str, hear: Callable[[str], None]) -> AbstractContextManager[None]:
        return listener.listening(self._address, channel, hear)

    def locked(self) -> StoreError:
        return Unavailable(
            f"the database {self.name} has been locked by another writer for {LOCK_WAIT_SECONDS} s, "
            "so nothing was changed",
            "try again; PostgreSQL's pg_stat_activity shows who is writing",
        )

    def _transaction(self, alone: bool) -> AbstractContextManager[sa.Connection]:
        return self._connected(locks.begin_writing(alone))

    def _before_migrating(self) -> None:
        with self.direct() as db:
            encoding = db.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding != "UTF8":
            raise StoreError(
                f"the database {self.name} has the encoding {encoding}, which cannot hold every text",
                "make one with `createdb --encoding=UTF8 --template=template0`",
            )

    def _ask_again(self, is_stored: Callable[[sa.Connection], bool]) -> bool | None:
        deadline = time.monotonic() + DOUBT_SECONDS
        while time.monotonic() < deadline:
            with suppress(StoreError), self._connected(locks.begin_writing(alone=False)) as db:
                # The lost transaction has this lock until it has ended, one way or the other.
                locks.hold_the_end(db)
                return is_stored(db)
            time.sleep(0.1)
        return None

    @contextmanager
    def _connected(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as db:
                try:
                    self._begin(db, begin)
                except sa.exc.DBAPIError as error:
                    if not error.connection_invalidated:
                        raise
                    # The server may have restarted while the connection lay in the pool.
                    db.rollback()
                    self._begin(db, begin)
                yield db
        except sa.exc.TimeoutError as error:
            raise Unavailable(
                f"all {MOST_CONNECTIONS} connections to the database {self.name} have been busy "
                f"for {LOCK_WAIT_SECONDS} s, so nothing was changed",
                "see whether this host or the server is overloaded",
            ) from error
        except sa.exc.DBAPIError as error:
            raise self._explained(error.orig) from error
        except psycopg.Error as error:
            raise self._explained(error) from error

    def _begin(self, db: sa.Connection, begin: str) -> None:
        if begin:
            db.exec_driver_sql(begin)
        if not begin or abs(time.time() - self._asked_at) > CLOCK_SECONDS:
            self._ahead_us = db.exec_driver_sql(_TIME).scalar_one() - time.time_ns() // 1000
            self._asked_at = time.time()

    def _explained(self, error: BaseException | None) -> StoreError:
        state = getattr(error, "sqlstate", None) or ""
        cause = " ".join(str(error).partition("\n")[0].split())
        if state == "55P03":
            return self.locked()
        if state == "40P01":
            return Deadlocked("another write needed the same projects, so nothing was changed", "try again")
        if state.startswith(_PASSING) or (not state and isinstance(error, psycopg.OperationalError)):
            return Unavailable(
                f"the database {self.name} cannot be used, so nothing was changed: {cause}",
                "check that PostgreSQL is up, and that HELIX_DATABASE_URL is right",
            )
        hints = {"42P01": REBUILD_HINT, "42501": "make Helix's user the owner of the database"}
        return StoreError(f"cannot use the database {self.name}: {cause}", hints.get(state))
