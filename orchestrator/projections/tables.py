"""The projections. `state` is the folded state as JSON; the other columns only index it.

They hold nothing that the log does not, so they are never migrated: a migration that needs another
shape drops them, and they are rebuilt when the home is next opened.
"""

from enum import StrEnum
from functools import cache
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from events.log import POSITION
from events.rows import insert
from orchestrator.domain.card import Card, Step, title_key
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_of, rank_of
from orchestrator.domain.status import status_of
from orchestrator.projections.stays import STAYS, searchable


class Chore(StrEnum):
    """What a card needs looking after for."""

    CLEAR = "clear"
    BLOCKED = "blocked"
    BUDGET = "budget"
    PULLS = "pulls"


def _sparse(name: str, *columns: str, having: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(f"{having} IS NOT NULL"))


class ProjectRow(SQLModel, table=True):
    __tablename__ = "projects"

    id: str = Field(primary_key=True)
    name: str = Field(index=True)
    repository: str | None
    pilot_id: str | None
    wake_at: int | None = Field(sa_type=sa.BigInteger)
    state: str


class CardRow(SQLModel, table=True):
    __tablename__ = "cards"
    __table_args__ = (
        sa.Index("cards_by_number", "number"),
        sa.Index("cards_by_project", "project_id", "number"),
        sa.Index("cards_by_update", "project_id", "updated_at", "number"),
        sa.Index("cards_by_status", "project_id", "status", "number"),
        _sparse("cards_by_queue", "project_id", "queue", "rank", having="queue"),
        _sparse("cards_by_lane", "project_id", "lane", having="lane"),
        _sparse("cards_by_key", "project_id", "key", having="key"),
        _sparse("cards_by_title", "project_id", "title", "number", having="title"),
        _sparse("cards_by_wake", "wake_at", having="wake_at"),
        _sparse("cards_by_run", "run_stage", "run_host", having="run_stage"),
        _sparse("cards_by_landing", "lands_in", having="lands_in"),
        _sparse("cards_by_chore", "chore", having="chore"),
    )

    id: str = Field(primary_key=True)
    project_id: str
    number: int
    key: str | None
    title: str | None
    status: str | None
    """None for a card that is not on the board."""
    updated_at: int = Field(sa_type=sa.BigInteger)
    lane: str | None
    queue: str | None
    rank: int | None = Field(sa_type=sa.BigInteger)
    wake_at: int | None = Field(sa_type=sa.BigInteger)
    run_stage: str | None
    run_host: str | None
    lands_in: str | None
    """Its project, while it stands in a queue to land."""
    chore: str | None
    words: str
    """Its description, for a search."""
    state: str


class DependencyRow(SQLModel, table=True):
    __tablename__ = "dependencies"

    dependency: str = Field(primary_key=True)
    card_id: str = Field(primary_key=True)


class CongestionRow(SQLModel, table=True):
    """Which lanes were full from each position on, so that one card's past needs no replay of the others."""

    __tablename__ = "congestion"
    __table_args__ = ({"sqlite_with_rowid": False},)

    project_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True, sa_type=POSITION)
    full: str
    landing_card: str | None


class DirectoryRow(SQLModel, table=True):
    __tablename__ = "directory"

    id: str = Field(primary_key=True)
    state: str


TABLES = [
    SQLModel.metadata.tables[name]
    for name in ("projects", "cards", "dependencies", "congestion", "directory")
]
PROJECTS, CARDS, DEPENDENCIES, CONGESTION, DIRECTORY = TABLES
TABLES.append(STAYS)
ARCHIVED, DELETED = "archived", "deleted"
"""In place of a status."""

decode_card = msgspec.json.Decoder(Card).decode
decode_project = msgspec.json.Decoder(Project).decode


def project_row(project: Project) -> dict[str, Any]:
    repositories = project.config.repositories
    return {
        "id": project.id,
        "name": project.config.name,
        "repository": repositories[0].url if repositories else None,
        "pilot_id": project.active_pilot and project.active_pilot.id,
        "wake_at": project.wake_at,
        # The JSON encoder would refuse to order the hours of `spent`, which are not strings.
        "state": msgspec.json.encode(msgspec.to_builtins(project, order="deterministic")).decode(),
    }


def card_row(card: Card) -> dict[str, Any]:
    queue = queue_of(card)
    return {
        "id": card.id,
        "project_id": card.project_id,
        "number": card.number,
        "key": card.key or None,
        "title": None if card.errand or card.deleted else title_key(card.name),
        "status": _shelf_of(card),
        "updated_at": card.updated_at,
        "lane": card.lane and card.lane.value,
        "queue": queue and queue.key,
        "rank": queue and rank_of(card),
        "wake_at": card.retry_at,
        "run_stage": card.run and card.run.stage.value,
        "run_host": card.run and card.run.host,
        "lands_in": card.project_id if queue and queue.step is Step.LAND else None,
        "chore": _chore_of(card),
        "words": searchable(card.description),
        "state": msgspec.json.encode(card).decode(),
    }


def _shelf_of(card: Card) -> str | None:
    if card.archived:
        return DELETED if card.deleted else ARCHIVED
    return status_of(card).value if card.listed else None


def _chore_of(card: Card) -> str | None:
    waiting = Chore.BLOCKED if card.blocked else Chore.BUDGET if card.over_budget else None
    # A card that has failed, or is held, may have its pull request merged all the same.
    idle = (card.proposed or card.failed or card.hold or card.released) and not (card.done or card.archived)
    if not waiting and not card.run and (card.stale_pulls or (idle and card.has_open_pull)):
        waiting = Chore.PULLS
    clearing = Chore.CLEAR if card.stale_tree and not (card.run or card.opened) else None
    return " ".join(filter(None, (waiting, clearing))) or None


def values_with(chore: Chore) -> list[str]:
    """A card that waits for one chore may have a worktree to clear as well."""
    return [chore, *(f"{other} {Chore.CLEAR}" for other in Chore if chore in (other, Chore.CLEAR))]


def upsert(db: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    insert(db, _upsert(db.dialect.name, table), rows)


@cache
def _upsert(dialect: str, table: sa.Table) -> sa.Insert:
    if dialect == "sqlite":
        return table.insert().prefix_with("OR REPLACE")
    from sqlalchemy.dialects import postgresql

    statement = postgresql.insert(table)
    others = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    if not others:
        return statement.on_conflict_do_nothing()
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)


def missing(db: sa.Connection) -> bool:
    return not {table.name for table in TABLES} <= set(sa.inspect(db).get_table_names())


def misshapen(db: sa.Connection) -> bool:
    """Whether a table, a column or an index has been dropped or added."""
    found = sa.inspect(db)
    return missing(db) or any(
        [column["name"] for column in found.get_columns(table.name)] != table.c.keys()
        or {index["name"] for index in found.get_indexes(table.name)} != {i.name for i in table.indexes}
        for table in TABLES
    )


def recreate(db: sa.Connection) -> None:
    SQLModel.metadata.drop_all(db, TABLES)
    SQLModel.metadata.create_all(db, TABLES)
