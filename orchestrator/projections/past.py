"""One project as it stood just after a position.

Only the cards that are asked for are loaded, and only those that have changed since are replayed.
"""

import copy
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct, json

from events import log, projects
from events.errors import HelixError
from events.event import TYPES
from orchestrator.domain.board import fold
from orchestrator.domain.card import Card, Lane
from orchestrator.domain.memory import MemoryBoard
from orchestrator.domain.project import Project
from orchestrator.domain.status import COLUMN_ORDER
from orchestrator.projections import queries
from orchestrator.projections.board import IDS, STATES, DamagedProjection, SqlBoard
from orchestrator.projections.stays import (
    ARCHIVE,
    IDS_A_QUERY,
    IS_OPEN,
    OFF_THE_BOARD,
    STAYS,
    blocks_around,
    label_key,
    searchable,
)
from orchestrator.projections.tables import CARDS

SHELVES = COLUMN_ORDER
DONE = SHELVES[-1]
CONDITIONS = [name for name, kind in TYPES.items() if kind.__module__ == projects.__name__]
"""Not the autopilot's decisions: they grow with the board, and reach a card through its own events."""
MOST_SEARCH_WORDS = 20

_EVERY_SHELF = (*SHELVES, *(ARCHIVE + shelf for shelf in SHELVES), OFF_THE_BOARD)
_s, _e = STAYS.c, log.EVENTS.c
_LAST_CHANGE = sa.select(_e.position).where(_e.stream == CARDS.c.id).order_by(_e.version.desc()).limit(1)
_UNCHANGED = STATES.where(_LAST_CHANGE.scalar_subquery() <= sa.bindparam("until"))
# Adding 0 keeps the planner on the streams' index.
_STREAMS = (
    sa.select(*log.FACT_COLUMNS)
    .where(_e.stream.in_(IDS), _e.position + 0 <= sa.bindparam("until"))
    .order_by(_e.stream, _e.version)
)


class Sieve(Struct, frozen=True, forbid_unknown_fields=True):
    priority: Literal["", "critical", "high", "medium", "low"] = ""
    label: str = ""
    agent: str = ""
    archived: bool = False
    """The archived cards, in place of the others."""
    text: str = ""
    """Each of its words must be in the card's number, title or labels, or in its present description."""


EVERY_CARD = Sieve()


class Past(SqlBoard):
    """`card`, `project` and the methods below answer for the position. With none, it is the present."""

    def __init__(self, present: SqlBoard, project_id: str, position: int | None = None) -> None:
        super().__init__(present.db, present.visible, present.preferred)
        head, _ = log.head(self.db)
        if position is not None and position > head:
            raise HelixError(f"the log ends at position {head}, before {position}")
        self.project_id = project_id
        self.position = head if position is None else max(position, 0)
        self.is_head = self.position == head
        self._blocks = blocks_around(self.position, head)
        self._watched: list[Card] | None = None
        self._replayed: dict[str, Card] = {}
        self._scratch = MemoryBoard()
        self._then = present.project(project_id) if self.is_head else self._replay_project()

    @property
    def exists(self) -> bool:
        return self._then is not None

    @property
    def time(self) -> int | None:
        """Of the event at the position."""
        at: int | None = self.db.scalar(sa.select(_e.at).where(_e.position == self.position))
        return at

    def project(self, project_id: str) -> Project:
        return self._then if self._then and project_id == self.project_id else super().project(project_id)

    def card(self, card_id: str) -> Card:
        return self._replayed.get(card_id) or self.cards([card_id])[0]

    def cards(self, ids: Sequence[str]) -> list[Card]:
        wanted = [card_id for card_id in ids if card_id not in self._replayed]
        for first in range(0, len(wanted), IDS_A_QUERY):
            self._fetch(wanted[first : first + IDS_A_QUERY])
        return [self._replayed[card_id] for card_id in ids]

    def listed(self) -> list[Card]:
        return sorted(self._found(self._staying(_s.card_id, SHELVES)), key=lambda card: card.number)

    def watched(self) -> list[Card]:
        if self._watched is None:
            self._watched = self._found(self._staying(_s.card_id, _EVERY_SHELF).where(_s.watched == 1))
        return self._watched

    def queue_heads(self) -> list[Card]:
        """No queue is kept for the past, where the first cards of the columns stand in for them."""
        if self.is_head:
            return self.heads(self.project_id)
        return [card for shelf in SHELVES[:-1] for card in self.page(shelf, EVERY_CARD, 0, 10)]

    def count(self, column: str, sieve: Sieve = EVERY_CARD) -> int:
        return self.db.scalar(self._sifted(sa.func.count(), column, sieve)) or 0

    def page(self, column: str, sieve: Sieve, offset: int, limit: int) -> list[Card]:
        """In the order in which the scheduler takes them. Of those that are done, the latest comes first."""
        query = self._sifted(_s.card_id, column, sieve)
        return self._found(query.order_by(_s.rank, _s.since).offset(offset).limit(limit))

    def done_since(self, at: int) -> list[Card]:
        """The archived ones too."""
        return self._found(self._staying(_s.card_id, [DONE, ARCHIVE + DONE]).where(_s.rank <= -at))

    def labels(self) -> list[str]:
        query = self._staying(_s.labels, SHELVES).where(_s.labels != "").distinct()
        keys = {key for keys in self.db.scalars(query) for key in keys.split("\n") if key}
        return sorted(map(json.decode, keys))

    def _staying(self, what: sa.ColumnElement[Any], shelves: Sequence[str]) -> sa.Select[Any]:
        then = [_s.block.in_(self._blocks), _s.since <= self.position, _s.until > self.position]
        then = [IS_OPEN] if self.is_head else then
        return sa.select(what).where(_s.project_id == self.project_id, _s.shelf.in_(shelves), *then)

    def _sifted(self, what: sa.ColumnElement[Any], column: str, sieve: Sieve) -> sa.Select[Any]:
        return self._staying(what, [ARCHIVE * sieve.archived + column]).where(*self._conditions(sieve))

    def _conditions(self, sieve: Sieve) -> Iterator[sa.ColumnElement[bool]]:
        if sieve.priority:
            yield _s.priority == sieve.priority
        if sieve.label:
            # LIKE would ignore case in one database, and not in the other.
            yield sa.func.replace(_s.labels, label_key(sieve.label), "") != _s.labels
        if sieve.agent and self._then:
            project = self._then
            names = ("", *project.config.agent_names)
            same = {name for name in names if project.agent_name(name) == project.agent_name(sieve.agent)}
            yield _s.agent.in_(sorted(same | {sieve.agent.replace("\0", " ")}))
        for word in searchable(sieve.text).split()[:MOST_SEARCH_WORDS]:
            if word[0] == "#" and word[1:].isdecimal():
                yield _s.words.contains(f"{word} ")
            else:
                described = sa.exists().where(
                    CARDS.c.id == _s.card_id, CARDS.c.words.contains(word, autoescape=True)
                )
                yield _s.words.contains(word, autoescape=True) | described

    def _found(self, query: sa.Select[Any]) -> list[Card]:
        return self.cards(self.db.scalars(query).all())

    def _fetch(self, ids: list[str]) -> None:
        unchanged = self.select(STATES if self.is_head else _UNCHANGED, ids=ids, until=self.position)
        self._replayed.update((card.id, card) for card in unchanged)
        changed = [card_id for card_id in ids if card_id not in self._replayed]
        if changed and not self.is_head:
            rows = self.db.execute(_STREAMS, {"ids": changed, "until": self.position}).all()
            fold(self._scratch, log.facts_in(rows))
        for card_id in changed:
            if card_id not in self._scratch.cards:
                raise DamagedProjection(card_id)
            self._replayed[card_id] = self._scratch.cards[card_id]

    def _replay_project(self) -> Project | None:
        """The tallies that its cards' events keep are put in from the projections."""
        for each in log.read(self.db, stream=self.project_id, until=self.position, types=CONDITIONS):
            fold(self._scratch, [(each.position, each.stream, each.at, each.actor, each.event)])
        if not self._scratch.projects:
            return None
        # A copy, since replaying a few cards leaves wrong tallies on the scratch board's own.
        project = copy.deepcopy(self._scratch.project(self.project_id))
        counts = Counter(card.lane for card in self.watched())
        project.counts = {lane: counts[lane] for lane in Lane}
        project.full, project.landing_card = queries.congestion_at(self, project.id, self.position)
        return project


def neighbours(db: sa.Connection, project_id: str, position: int) -> tuple[int | None, int | None]:
    """The project's last event at or before a position, and its first one after."""
    own = sa.select(_e.position).where(_e.project_id == project_id).limit(1)
    return (
        db.scalar(own.where(_e.position <= position).order_by(_e.position.desc())),
        db.scalar(own.where(_e.position > position).order_by(_e.position)),
    )


def events_by_stream(db: sa.Connection, project_id: str, after: int, until: int) -> Counter[str]:
    between = (_e.project_id == project_id, _e.position > after, _e.position <= until)
    query = sa.select(_e.stream, sa.func.count()).where(*between).group_by(_e.stream)
    return Counter(dict(db.execute(query).all()))


def counts_over_time(db: sa.Connection, project_id: str, positions: Sequence[int]) -> dict[str, list[int]]:
    """How many cards each column held just after each of these rising positions. Archiving undoes no work."""
    steps = {shelf: [0] * (len(positions) + 1) for shelf in SHELVES}
    steps[ARCHIVE + DONE] = steps[DONE]
    query = sa.select(_s.shelf, _s.since, _s.until).where(
        _s.project_id == project_id,
        _s.shelf.in_(list(steps)),
        _s.until > positions[0],
        _s.since <= positions[-1],
    )
    for shelf, since, until in db.execute(query):
        steps[shelf][bisect_left(positions, since)] += 1
        steps[shelf][bisect_left(positions, until)] -= 1
    return {shelf: list(accumulate(steps[shelf][:-1])) for shelf in SHELVES}
