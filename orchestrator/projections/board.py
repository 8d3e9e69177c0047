"""The board as the projections hold it, for the length of one transaction."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from events.database import StoreError
from events.directory import STREAM
from events.values import Status
from orchestrator.domain.card import Card, title_key
from orchestrator.domain.directory import Directory
from orchestrator.domain.project import Project
from orchestrator.projections import tables
from orchestrator.projections.stays import IDS_A_QUERY, Stays
from orchestrator.projections.tables import CARDS, CONGESTION, DEPENDENCIES, DIRECTORY, PROJECTS

_ID = sa.bindparam("id", type_=sa.String)
IDS = sa.bindparam("ids", expanding=True, type_=sa.String)
STATES = sa.select(CARDS.c.id, CARDS.c.state).where(CARDS.c.id.in_(IDS))
_CARD = sa.select(CARDS.c.state).where(CARDS.c.id == _ID)
_OF_PROJECT = sa.select(CARDS.c.id, CARDS.c.state).where(CARDS.c.project_id == _ID)
_PROJECT = sa.select(PROJECTS.c.state).where(PROJECTS.c.id == _ID)
_DIRECTORY = sa.select(DIRECTORY.c.state)
_DEPENDENTS = sa.select(DEPENDENCIES.c.card_id).where(DEPENDENCIES.c.dependency == _ID)
# Steps along the index from each queue to the next, and so never reads a second card of any.
_HEADS = sa.text("""
    WITH RECURSIVE queues(name) AS (
        SELECT min(queue) FROM cards WHERE project_id = :id AND queue IS NOT NULL
        UNION ALL
        SELECT (SELECT min(queue) FROM cards WHERE project_id = :id AND queue > name)
        FROM queues WHERE name IS NOT NULL)
    SELECT id, state FROM cards WHERE id IN (
        SELECT (SELECT id FROM cards WHERE project_id = :id AND queue = name ORDER BY rank LIMIT 1)
        FROM queues)
""")


class DamagedProjection(StoreError):
    def __init__(self, about: str) -> None:
        super().__init__(
            f"the projections have lost or damaged {about}",
            "`helix replay --rebuild` remakes them from the log",
        )


class SqlBoard:
    """Loads each card and project at most once, and writes back the changed ones on `flush`."""

    def __init__(self, db: sa.Connection, visible: frozenset[str] | None = None, preferred: str = "") -> None:
        self.db = db
        self.visible = visible
        """The organisations in which the caller may name things; None for all."""
        self.preferred = preferred
        """The organisation that the caller has named, as they typed it."""
        self._directory: Directory | None = None
        self._changed_directory: list[dict[str, Any]] = []
        self._projects: dict[str, Project] = {}
        self._cards: dict[str, Card] = {}
        self._changed_projects: dict[str, Project] = {}
        self._changed_cards: dict[str, Card] = {}
        self._dependencies: list[dict[str, Any]] = []
        self._congestion: list[dict[str, Any]] = []
        self._stays = Stays()

    def hold(self, project_ids: Iterable[str]) -> bool:
        """Keeps other writers out of these projects. True if any could have changed until now."""
        return False

    def hold_name(self, name: str) -> None:
        """Keeps other writers from making a project that would be found by this."""

    def project(self, project_id: str) -> Project:
        if project_id not in self._projects and not self.has_project(project_id):
            raise DamagedProjection(project_id)
        return self._projects[project_id]

    def has_project(self, project_id: str) -> bool:
        if project_id not in self._projects and (state := self._project_state(project_id)):
            try:
                self._projects[project_id] = tables.decode_project(state)
            except msgspec.DecodeError as error:
                raise DamagedProjection(project_id) from error
        return project_id in self._projects

    def card(self, card_id: str) -> Card:
        return self._cards.get(card_id) or self._load(card_id, self._card_state(card_id))

    def cards(self, ids: Sequence[str]) -> list[Card]:
        """In a few queries, however many they are."""
        wanted = [card_id for card_id in ids if card_id not in self._cards]
        for first in range(0, len(wanted), IDS_A_QUERY):
            list(self.select(STATES, ids=wanted[first : first + IDS_A_QUERY]))
        return list(map(self.card, ids))

    def may_see(self, organization_id: str) -> bool:
        return self.visible is None or organization_id in self.visible

    def may_see_project(self, project_id: str) -> bool:
        return self.visible is None or (
            bool(project_id) and self.project(project_id).config.organization_id in self.visible
        )

    def directory(self) -> Directory:
        if self._directory is None:
            try:
                self._directory = msgspec.json.decode(self._directory_state(), type=Directory)
            except msgspec.DecodeError as error:
                raise DamagedProjection(STREAM) from error
        return self._directory

    def save_directory(self, state: Directory) -> None:
        self._changed_directory = [{"id": STREAM, "state": msgspec.json.encode(state).decode()}]

    def save_project(self, project: Project) -> None:
        self._projects[project.id] = self._changed_projects[project.id] = project

    def save_card(self, card: Card, position: int) -> None:
        if card.version == 1:
            self._cards[card.id] = card
        self._changed_cards[card.id] = card
        self._stays.note(card, position)

    def note_dependencies(self, card: Card, dependencies: Iterable[str]) -> None:
        self._dependencies += [{"dependency": other, "card_id": card.id} for other in dependencies]

    def note_congestion(self, project: Project, position: int) -> None:
        full = " ".join(sorted(project.full))
        self._congestion.append(
            {
                "project_id": project.id,
                "position": position,
                "full": full,
                "landing_card": project.landing_card,
            }
        )

    def dependents(self, card_id: str) -> Iterable[Card]:
        self._write(DEPENDENCIES, self._dependencies)
        return [self.card(dependent) for dependent in self.db.scalars(_DEPENDENTS, {"id": card_id}).all()]

    def has_card(self, card_id: str) -> bool:
        return card_id in self._cards or self.db.scalar(_CARD, {"id": card_id}) is not None

    def next_number(self, count: int = 1) -> int:
        """The first of so many numbers in a row, for new cards."""
        self.flush_cards()
        return (self.db.scalar(sa.select(sa.func.max(CARDS.c.number))) or 0) + 1

    def keyed(self, project_id: str, key: str) -> Card | None:
        return next(self._within(project_id, _OF_PROJECT.where(CARDS.c.key == key).limit(1)), None)

    def titled(self, project_id: str, title: str) -> Card | None:
        query = _OF_PROJECT.where(CARDS.c.title == title_key(title)).order_by(CARDS.c.number.desc())
        return next(self._within(project_id, query.limit(1)), None)

    def in_status(self, project_id: str, statuses: Collection[Status]) -> list[Card]:
        found = self._within(project_id, _OF_PROJECT.where(CARDS.c.status.in_(list(statuses))))
        return sorted(found, key=lambda card: card.number)

    def heads(self, project_id: str) -> list[Card]:
        return list(self._within(project_id, _HEADS))

    def select(self, query: sa.Executable, **parameters: Any) -> Iterator[Card]:
        """The cards that a query for `id` and `state` finds, this transaction's changes included."""
        self.flush_cards()
        for card_id, state in self.db.execute(query, parameters).all():
            yield self._cards.get(card_id) or self._load(card_id, state)

    def flush_cards(self) -> None:
        self._write(CARDS, [tables.card_row(card) for card in self._changed_cards.values()])
        self._changed_cards.clear()

    def flush(self) -> None:
        self.flush_cards()
        self._write(PROJECTS, [tables.project_row(project) for project in self._changed_projects.values()])
        self._changed_projects.clear()
        self._write(DEPENDENCIES, self._dependencies)
        self._write(DIRECTORY, self._changed_directory)
        self._write(CONGESTION, self._congestion)
        self._stays.flush(self.db)

    def _write(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            tables.upsert(self.db, table, rows)
            rows.clear()

    def _within(self, project_id: str, query: sa.Executable) -> Iterator[Card]:
        self.hold([project_id])
        return self.select(query, id=project_id)

    def _project_state(self, project_id: str) -> str | None:
        state: str | None = self.db.scalar(_PROJECT, {"id": project_id})
        return state

    def _card_state(self, card_id: str) -> str:
        return self.db.scalar(_CARD, {"id": card_id}) or ""

    def _directory_state(self) -> str:
        return self.db.scalar(_DIRECTORY) or "{}"

    def _load(self, card_id: str, state: str) -> Card:
        card = self._cards[card_id] = self._decoded(card_id, state)
        return card

    def _decoded(self, card_id: str, state: str) -> Card:
        try:
            return tables.decode_card(state)
        except msgspec.DecodeError as error:
            raise DamagedProjection(card_id) from error
