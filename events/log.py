"""The append-only log. The table is declared with SQLModel; rows go through SQLAlchemy Core, for speed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

# Importing an event's class registers its type.
from events import autopilot, cards, directory, edits, in_card, projects, pulls, rows, takeovers  # noqa: F401
from events.event import DECODERS, Event, Recorded, encode

FOLDED_AT_ONCE = 64
"""Few enough to be gone before the cycle collector looks, and to stay in the processor's cache."""
POSITION: Any = sa.BigInteger().with_variant(sa.Integer, "sqlite")
"""SQLite's INTEGER has 64 bits, and only a key of that type is the row's own id."""


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (
        sa.UniqueConstraint("stream", "version", name="events_by_stream"),
        sa.Index("events_by_project", "project_id", "position"),
        sa.Index("events_by_time", "at", "position"),
    )

    position: int = Field(primary_key=True, sa_type=POSITION, sa_column_kwargs={"autoincrement": False})
    stream: str
    version: int
    project_id: str
    at: int = Field(sa_type=sa.BigInteger)
    actor: str
    cause: int | None = Field(sa_type=POSITION)
    type: str
    schema_version: int
    data: str


EVENTS = SQLModel.metadata.tables["events"]
_c = EVENTS.c
_INSERT = EVENTS.insert()
_HEAD = sa.select(_c.position, _c.at).order_by(_c.position.desc()).limit(1)

Fact = tuple[int, str, int, str, Event]
"""What a fold needs of an event: position, stream, time, actor and the event itself."""
# Each column costs a twentieth of a replay, so a type and its schema version come as one.
_SHAPE = sa.literal_column(
    "CASE schema_version WHEN 1 THEN type ELSE type || '@' || schema_version END", sa.String
)
FACT_COLUMNS = (_c.position, _c.stream, _c.at, _c.actor, _SHAPE, _c.data)


@cache
def _decoder(shape: str) -> Callable[[str], Event]:
    name, _, schema_version = shape.partition("@")
    return DECODERS[name, int(schema_version)] if schema_version.isdecimal() else DECODERS[shape, 1]


def row_of(recorded: Recorded) -> dict[str, Any]:
    event = recorded.event
    return {
        "position": recorded.position,
        "stream": recorded.stream,
        "version": recorded.version,
        "project_id": recorded.project_id,
        "at": recorded.at,
        "actor": recorded.actor,
        "cause": recorded.cause,
        "type": type(event).__name__,
        "schema_version": event.schema_version(),
        "data": encode(event),
    }


def append(db: sa.Connection, batch: Sequence[Recorded]) -> None:
    append_rows(db, [row_of(recorded) for recorded in batch])


def append_rows(db: sa.Connection, batch: Sequence[Mapping[str, Any]]) -> None:
    rows.insert(db, _INSERT, batch)


def holds(db: sa.Connection, recorded: Recorded) -> bool:
    stored = db.execute(EVENTS.select().where(_c.position == recorded.position)).first()
    return stored is not None and stored._asdict() == row_of(recorded)


def head(db: sa.Connection) -> tuple[int, int]:
    """The last event's position and time; zeros for an empty log."""
    row = db.execute(_HEAD).first()
    return (row[0], row[1]) if row else (0, 0)


def position_at(db: sa.Connection, at: int) -> int:
    """The last position at or before a time. Times never fall as positions rise."""
    query = sa.select(_c.position).where(_c.at <= at).order_by(_c.at.desc(), _c.position.desc()).limit(1)
    return db.scalar(query) or 0


def _select(
    columns: Sequence[Any], after: int, until: int | None, project_id: str | None, stream: str | None
) -> sa.Select[*tuple[Any, ...]]:
    # Adding 0 keeps the planner on the stream's index, whose order is that of the positions too.
    position = _c.position + 0 if stream else _c.position
    query = sa.select(*columns).where(position > after).order_by(_c.version if stream else _c.position)
    if until is not None:
        query = query.where(position <= until)
    if stream:
        return query.where(_c.stream == stream)
    return query.where(_c.project_id == project_id) if project_id else query


def read(
    db: sa.Connection,
    *,
    after: int = 0,
    until: int | None = None,
    project_id: str | None = None,
    stream: str | None = None,
    other_than_project: str | None = None,
    types: Sequence[str] = (),
    limit: int | None = None,
) -> Iterator[Recorded]:
    query = _select(list(_c), after, until, project_id, stream).limit(limit)
    if other_than_project:
        query = query.where(_c.project_id != other_than_project)
    if types:
        query = query.where(_c.type.in_(types))
    for page in rows.pages(db, query, FOLDED_AT_ONCE, short=bool(stream or limit)):
        for position, about, version, project, at, actor, cause, name, schema_version, data in page:
            event = DECODERS[name, schema_version](data)
            yield Recorded(position, about, version, project, at, actor, cause, event)


def facts(
    db: sa.Connection,
    *,
    after: int = 0,
    until: int | None = None,
    project_id: str | None = None,
    stream: str | None = None,
) -> Iterator[list[Fact]]:
    """Pages of events, with no more of each than a fold needs."""
    query = _select(FACT_COLUMNS, after, until, project_id, stream)
    return map(facts_in, rows.pages(db, query, FOLDED_AT_ONCE, short=bool(stream)))


def facts_in(page: Iterable[Sequence[Any]]) -> list[Fact]:
    """Decodes rows of `FACT_COLUMNS`."""
    return [
        (position, stream, at, actor, _decoder(shape)(data))
        for position, stream, at, actor, shape, data in page
    ]
