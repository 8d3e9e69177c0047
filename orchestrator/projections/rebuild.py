"""Making the projections again from the log, to check the live ones or to replace them.

A rebuild goes into a scratch database, through the same code as a live write, a batch at a time. So its
memory does not grow with the log, and it holds writers up only while the result is copied in.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from events import log, rows
from events.database import Database
from events.sqlite import Sqlite
from orchestrator.domain.board import fold
from orchestrator.projections import tables
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.stays import STAYS

PAGES_A_BATCH = 10_000 // log.FOLDED_AT_ONCE

Progress = Callable[[int, int], None]
"""Takes the position reached, and the last position."""


def project(
    source: sa.Connection, target: sa.Connection, after: int = 0, progress: Progress | None = None
) -> int:
    """Folds the source's events after a position into the target's projections. Gives the last position."""
    last, _ = log.head(source)
    board = SqlBoard(target)
    for count, page in enumerate(log.facts(source, after=after), 1):
        fold(board, page)
        if count % PAGES_A_BATCH == 0:
            board.flush()
            board = SqlBoard(target)
            if progress:
                progress(page[-1][0], last)
    board.flush()
    if progress:
        progress(last, last)
    return last


def _scratch_prefix(database: Database) -> str:
    return f"{database.path.name}.rebuild-"


def scratch_folders(database: Database) -> list[Path]:
    """Those of rebuilds that are under way, or were killed."""
    return [
        path for path in database.path.parent.iterdir() if path.name.startswith(_scratch_prefix(database))
    ]


@contextmanager
def _scratch(beside: Database) -> Iterator[sa.Connection]:
    with (
        tempfile.TemporaryDirectory(dir=beside.path.parent, prefix=_scratch_prefix(beside)) as folder,
        closing(Sqlite(Path(folder, "projections.db"), durable=False)) as database,
        database.writing() as db,
    ):
        for table in tables.TABLES:
            db.execute(sa.schema.CreateTable(table))
        # The fold itself looks nothing else up but by its key.
        for index in STAYS.indexes:
            index.create(db)
        yield db


def check(database: Database, progress: Progress | None = None) -> tuple[int, str | None]:
    """The number of events replayed, and the first difference from the live projections."""
    with _scratch(database) as rebuilt, database.reading() as live:
        last = project(live, rebuilt, progress=progress)
        return last, next(filter(None, (_difference(table, live, rebuilt) for table in tables.TABLES)), None)


def replace(database: Database, progress: Progress | None = None) -> int:
    with _scratch(database) as rebuilt:
        with database.reading() as live:
            reached = project(live, rebuilt, progress=progress)
        with database.writing() as live:
            last = project(live, rebuilt, after=reached)
            _empty(database, live)
            for table in tables.TABLES:
                _copy(table, rebuilt, live)
    return last


def _empty(database: Database, live: sa.Connection) -> None:
    if not database.shared or tables.misshapen(live):
        tables.recreate(live)
        return
    # On PostgreSQL a dropped table would wait for its readers, and then look empty to older snapshots.
    for table in tables.TABLES:
        live.execute(table.delete())


def copy_all(source: Database, empty: Database) -> None:
    """One snapshot of the log and its projections."""
    with source.reading() as read, empty.writing() as written:
        for table in (log.EVENTS, *tables.TABLES):
            _copy(table, read, written)


def _copy(table: sa.Table, source: sa.Connection, target: sa.Connection) -> None:
    """Straight through the driver, since writers may be waiting."""
    pages = rows.pages(source, table.select())
    if target.dialect.name == "sqlite":
        insert = str(table.insert().compile(target))
        for page in pages:
            target.exec_driver_sql(insert, page)
        return
    columns = ", ".join(f'"{column.name}"' for column in table.c)
    cursor: Any = target.connection.cursor()
    with cursor, cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
        for row in chain.from_iterable(pages):
            copy.write_row(row)


def _difference(table: sa.Table, live: sa.Connection, rebuilt: sa.Connection) -> str | None:
    query = table.select().order_by(*table.primary_key)
    width, names = len(table.primary_key), table.c.keys()
    stored, replayed = (rows.pages(db, query, log.FOLDED_AT_ONCE) for db in (live, rebuilt))
    with closing(stored), closing(replayed):
        for have, want in zip_longest(chain.from_iterable(stored), chain.from_iterable(replayed)):
            if have == want:
                continue
            if want is None or (have is not None and have[:width] < want[:width]):
                return f"{_name(table, have)} is in the live projections, and not in the log"
            if have is None or have[:width] != want[:width]:
                return f"{_name(table, want)} is missing from the live projections"
            if difference := _field_difference(*(dict(zip(names, row, strict=True)) for row in (have, want))):
                return f"{_name(table, have)}: {difference}"
    return None


def _name(table: sa.Table, row: tuple[Any, ...]) -> str:
    return " ".join([table.name, *map(str, row[: len(table.primary_key)])])


def _field_difference(have: dict[str, Any], want: dict[str, Any]) -> str | None:
    """States are compared by value: a live 30 is read back from the log as 30.0."""
    name = next((name for name in want | have if have.get(name) != want.get(name)), None)
    if name is None:
        return None
    if name == "state":
        try:
            stored = msgspec.json.decode(have[name], type=dict[str, Any])
        except msgspec.DecodeError:
            return "its live state is not a JSON object"
        return _field_difference(stored, msgspec.json.decode(want[name]))
    return f"{name} is {have.get(name)!r:.200}, and the log gives {want.get(name)!r:.200}"
