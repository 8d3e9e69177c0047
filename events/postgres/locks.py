"""The advisory locks by which writers share the log. Each lasts until its transaction ends."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from events.database import LOCK_WAIT_SECONDS

WRITERS, APPENDING, NUMBERING, NUMBERS = (f"{int.from_bytes(b'helx')}, {key}" for key in range(4))
"""Every writer shares the first, unless it writes alone."""

DECIDING_SILENCE_MS = 15_000
APPENDING_SILENCE_MS = 800 * LOCK_WAIT_SECONDS
"""The server ends a writer that is silent for longer, so that a frozen one does not keep its locks."""


def begin_writing(alone: bool) -> str:
    # An import clones repositories within its transaction.
    return (
        "BEGIN ISOLATION LEVEL READ COMMITTED;"
        f"SET LOCAL idle_in_transaction_session_timeout = {0 if alone else DECIDING_SILENCE_MS};"
        f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({WRITERS})"
    )


def hold_name(db: sa.Connection, name: str) -> None:
    """For what has no row to lock, such as the name of a project that is about to be made."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    db.execute(sa.text("SELECT pg_advisory_xact_lock(:key)"), {"key": key})


def hold_the_end(db: sa.Connection, events: int = 0) -> None:
    """Whoever appends has this lock until the commit, so positions become visible in their order."""
    db.exec_driver_sql(
        "SAVEPOINT appending;"
        f"SET LOCAL idle_in_transaction_session_timeout = {APPENDING_SILENCE_MS + events};"
        f"SELECT pg_advisory_xact_lock({APPENDING})"
    )


def let_go_of_the_end(db: sa.Connection) -> None:
    """Undoes all that was done, and frees all that was locked, since `hold_the_end`."""
    db.exec_driver_sql("ROLLBACK TO appending")


@contextmanager
def numbering(db: sa.Connection) -> Iterator[bool]:
    """One writer at a time takes card numbers. Gives whether no other has any that are uncommitted."""
    db.exec_driver_sql(
        f"SELECT pg_advisory_xact_lock_shared({NUMBERS});"
        f"SAVEPOINT numbering; SELECT pg_advisory_xact_lock({NUMBERING})"
    )
    yield db.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({NUMBERS})").scalar_one()
    db.exec_driver_sql("ROLLBACK TO numbering; RELEASE numbering")
