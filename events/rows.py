"""Many rows at a time, of texts and integers alone.

On SQLite they pass straight to and from the driver: SQLAlchemy's work on a row costs as much as SQLite's.
"""

import sqlite3
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

PAGE = 2000
ROWS_A_STATEMENT = 50
"""SQLite journals each statement on a table with triggers, which for one row doubles the cost."""
STREAMED: Mapping[str, Any] = {"stream_results": True, "max_row_buffer": PAGE}
"""For a result of any length. PostgreSQL would otherwise send all of it at once."""


def pages(
    db: sa.Connection, query: sa.Executable, size: int = PAGE, *, short: bool = False
) -> Generator[list[tuple[Any, ...]], None, None]:
    """PostgreSQL sends a result that is known to be `short` all at once, which saves round trips."""
    if db.dialect.name != "sqlite":
        with db.execute(query, execution_options={} if short else STREAMED) as rows:
            yield from (list(map(tuple, page)) for page in rows.partitions(size))
        return
    with db.execute(query) as rows:
        cursor: Any = rows.cursor
        try:
            while page := cursor.fetchmany(size):
                yield page
        except sqlite3.DatabaseError as error:
            raise sa.exc.DatabaseError(None, None, error) from error


def insert(db: sa.Connection, statement: sa.Insert, rows: Sequence[Mapping[str, Any]]) -> None:
    """The statement is a constant, and each row has all of its two or more columns."""
    if db.dialect.name != "sqlite":
        db.execute(statement, rows)
        return
    for_one, for_many, values_of = _for_sqlite(statement)
    values = list(map(values_of, rows))
    whole = len(values) - len(values) % ROWS_A_STATEMENT
    groups = (values[first : first + ROWS_A_STATEMENT] for first in range(0, whole, ROWS_A_STATEMENT))
    if whole:
        db.exec_driver_sql(for_many, [tuple(chain.from_iterable(group)) for group in groups])
    if rest := values[whole:]:
        db.exec_driver_sql(for_one, rest)


@cache
def _for_sqlite(statement: sa.Insert) -> tuple[str, str, Callable[[Mapping[str, Any]], Any]]:
    compiled = statement.compile(dialect=sqlite.dialect())
    text, names = str(compiled), compiled.positiontup or ()
    another = f", ({', '.join('?' * len(names))})"
    return text, text + another * (ROWS_A_STATEMENT - 1), itemgetter(*names)
