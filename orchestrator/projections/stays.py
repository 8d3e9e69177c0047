"""When each card stood where on its board, so that no moment of the past needs the whole log replayed.

A stay lasts while the card keeps its column, its place there, and all that a filter looks at.
Stays are keyed as in an interval tree: one that has ended is filed under the smallest aligned block of
2**n positions that holds both its ends. A position lies in one block of each size, so few rows are read.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from events.rows import insert
from orchestrator.domain.card import Card, Hold
from orchestrator.domain.queues import rank_of
from orchestrator.domain.status import COLUMNS, status_of

OPEN = 0
"""The block of the stays that have not ended."""
NEVER = 2**62
OFF_THE_BOARD = ""
ARCHIVE = "archived "
"""Goes before the column of an archived card."""
IDS_A_QUERY = 500
QUIET_HOLDS = {None, Hold.STOPPED, Hold.MOVED, Hold.PROPOSED, Hold.INELIGIBLE, Hold.CHILDLESS}
"""A person left the card so, or has yet to take it up."""


class StayRow(SQLModel, table=True):
    __tablename__ = "stays"
    __table_args__ = (
        sa.Index("stays_open", "card_id", sqlite_where=sa.text(f"block = {OPEN}")),
        {"sqlite_with_rowid": False},
    )

    project_id: str = Field(primary_key=True)
    shelf: str = Field(primary_key=True)
    """The card's column."""
    block: int = Field(primary_key=True, sa_type=sa.BigInteger)
    rank: int = Field(primary_key=True, sa_type=sa.BigInteger)
    since: int = Field(primary_key=True, sa_type=sa.BigInteger)
    until: int = Field(sa_type=sa.BigInteger)
    """The position of the event that ended the stay."""
    watched: int
    """1 if it may count against a lane, or need a person. Such cards are few, however large the board."""
    card_id: str
    priority: str
    agent: str
    labels: str
    words: str


STAYS = SQLModel.metadata.tables["stays"]
_c = STAYS.c
IS_OPEN = _c.block == sa.literal_column(str(OPEN))
_INSERT = STAYS.insert()
_OPEN_STAYS = STAYS.select().where(IS_OPEN, _c.card_id.in_(sa.bindparam("ids", expanding=True)))
_CLOSE = STAYS.update().where(IS_OPEN, _c.card_id == sa.bindparam("id"))

Place = tuple[str, int, bool, str, str, tuple[str, ...], str]


class _Trail(NamedTuple):
    card: Card
    is_new: bool
    moves: list[tuple[int, Place]]


def agent_of(card: Card) -> str:
    """Empty for the project's first agent."""
    return card.agent or card.built_with


def label_key(label: str) -> str:
    """Found in a stay's `labels` only as a whole label."""
    return f"\n{msgspec.json.encode(label).decode()}\n"


def searchable(text: str) -> str:
    return text.casefold().replace("\0", " ")


def blocks_around(position: int, head: int) -> list[int]:
    """Those under which a stay that includes the position may be filed."""
    return [OPEN, *(_block(position, bits) for bits in range(1, head.bit_length() + 1))]


def _block(position: int, bits: int) -> int:
    return (position >> bits) * 64 + bits


def _ending(since: int, until: int) -> dict[str, int]:
    return {"until": until, "block": _block(since, (since ^ until).bit_length())}


def _place_of(card: Card) -> Place:
    shelf = COLUMNS[status_of(card)]
    if not card.listed:
        shelf = OFF_THE_BOARD if card.deleted or not card.archived else ARCHIVE + shelf
    watched = card.lane is not None
    if card.done_at is not None:
        rank = -card.done_at
    else:
        rank = rank_of(card)
        if not watched and not card.archived:
            # Every card under way is, or each instant between two lanes would be a stay of its own.
            under_way = card.begun and not card.hold
            stuck = card.failed or card.over_budget or card.released or card.hold not in QUIET_HOLDS
            watched = bool(under_way or stuck)
    return shelf, rank, watched, card.priority, agent_of(card), card.labels, card.name


def _row(card: Card, since: int, place: Place) -> dict[str, Any]:
    shelf, rank, watched, priority, agent, labels, name = place
    return {
        "project_id": card.project_id,
        "shelf": shelf,
        "block": OPEN,
        "until": NEVER,
        "rank": rank,
        "card_id": card.id,
        "since": since,
        "watched": int(watched),
        "priority": str(priority),
        "agent": agent,
        "labels": "".join(map(label_key, labels)),
        "words": searchable(" ".join((f"#{card.number}", name, *labels))),
    }


class Stays:
    """Gathers the moves of one transaction."""

    def __init__(self) -> None:
        self._trails: dict[str, _Trail] = {}

    def note(self, card: Card, position: int) -> None:
        place, trail = _place_of(card), self._trails.get(card.id)
        if trail is None:
            self._trails[card.id] = _Trail(card, card.version == 1, [(position, place)])
        elif trail.moves[-1][1] != place:
            trail.moves.append((position, place))

    def flush(self, db: sa.Connection) -> None:
        known = [card_id for card_id, trail in self._trails.items() if not trail.is_new]
        stored = {
            row.card_id: row._asdict()
            for first in range(0, len(known), IDS_A_QUERY)
            for row in db.execute(_OPEN_STAYS, {"ids": known[first : first + IDS_A_QUERY]})
        }
        closed, added = [], []
        for card, _, moves in self._trails.values():
            rows = [_row(card, since, place) for since, place in moves]
            if before := stored.get(card.id):
                if rows[0] == before | {"since": rows[0]["since"]}:
                    del rows[0]
                if rows:
                    closed.append({"id": card.id} | _ending(before["since"], rows[0]["since"]))
            for row, following in pairwise(rows):
                row.update(_ending(row["since"], following["since"]))
            added += rows
        self._trails.clear()
        if closed:
            db.execute(_CLOSE, closed)
        if added:
            insert(db, _INSERT, added)
