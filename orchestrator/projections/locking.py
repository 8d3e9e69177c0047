"""The board for a write that shares the database with others.

A project is locked when the write first looks at it or at one of its cards. So what has been read stays true
until the commit, and writers to other projects carry on.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from events.database import Deadlocked
from events.directory import STREAM
from events.postgres import locks
from orchestrator.domain.card import Card
from orchestrator.domain.directory import Directory
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS, PROJECTS

_PROJECTS = (
    sa.select(PROJECTS.c.id, PROJECTS.c.state)
    .where(PROJECTS.c.id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.String))))
    .order_by(PROJECTS.c.id)
)
_WAITING, _NOT_WAITING = _PROJECTS.with_for_update(), _PROJECTS.with_for_update(skip_locked=True)
_PROJECT_OF = sa.select(CARDS.c.project_id).where(CARDS.c.id == sa.bindparam("id"))
_TAKE_NUMBERS = sa.text("""
    SELECT setval('card_numbers', :count + greatest(
        0, (SELECT max(number) FROM cards), (SELECT last_value FROM card_numbers WHERE NOT :alone)))
""")


class Busy(Exception):
    """Another writer has a project that is needed. Waiting while the log's end is held would deadlock."""

    def __init__(self, project_ids: Collection[str]) -> None:
        self.project_ids = project_ids


class LockingBoard(SqlBoard):
    def __init__(self, db: sa.Connection, visible: frozenset[str] | None = None, preferred: str = "") -> None:
        super().__init__(db, visible, preferred)
        self.waited: Callable[[], None] = lambda: None
        self._may_wait = True
        # Each as it was stored before this write.
        self._held: dict[str, str | None] = {}
        self._stored_cards: dict[str, str] = {}
        self._stored_directory: str | None = None
        self._has_directory = False

    def afresh(self) -> "LockingBoard":
        """The board as it was before this write, with the same locks. It waits for no other."""
        board = LockingBoard(self.db, self.visible, self.preferred)
        board._may_wait = False
        board._held, board._stored_cards = dict(self._held), dict(self._stored_cards)
        board._stored_directory, board._has_directory = self._stored_directory, self._has_directory
        return board

    def adopt(self, final: "LockingBoard") -> None:
        """Brings the cards and projects that the caller still has to the state that was stored."""
        _overwrite(self._cards, final._cards)
        _overwrite(self._projects, final._projects)

    def hold(self, project_ids: Iterable[str]) -> bool:
        wanted = set(project_ids).difference(self._held)
        if not wanted:
            return False
        if self._may_wait:
            self._held |= dict.fromkeys(wanted) | self._lock(_WAITING, wanted)
            self.waited()
        elif busy := self.hold_if_free(wanted):
            raise Busy(busy)
        return True

    def hold_if_free(self, project_ids: Iterable[str]) -> set[str]:
        """Gives those that other writers have."""
        if wanted := set(project_ids).difference(self._held):
            self._held |= self._lock(_NOT_WAITING, wanted)
        return wanted.difference(self._held)

    def hold_name(self, name: str) -> None:
        locks.hold_name(self.db, name)

    def next_number(self, count: int = 1) -> int:
        """Numbers are skipped only if a write fails while another is making cards."""
        self.flush_cards()
        with locks.numbering(self.db) as alone:
            last: int = self.db.execute(_TAKE_NUMBERS, {"count": count, "alone": alone}).scalar_one()
        return last - count + 1

    def select(self, query: sa.Executable, **parameters: Any) -> Iterator[Card]:
        self.flush_cards()
        while True:
            rows = self.db.execute(query, parameters).all()
            unseen = [self._decoded(*row) for row in rows if row[0] not in self._cards]
            # What was read before its project was locked may have changed.
            if not self.hold(card.project_id for card in unseen):
                return (self._cards.get(card_id) or self._load(card_id, state) for card_id, state in rows)

    def save_directory(self, state: Directory) -> None:
        if not self._has_directory:
            self._hold_directory()
            if super()._directory_state() != self._stored_directory:
                raise Deadlocked("the organisations changed meanwhile, so nothing was changed", "try again")
        super().save_directory(state)

    def _hold_directory(self) -> None:
        self.hold_name(STREAM)
        self._has_directory = True

    def _directory_state(self) -> str:
        if self._stored_directory is None:
            # A write about a project only looks names up here, and must not hold other projects up for that.
            if self._may_wait and not any(self._held.values()):
                self._hold_directory()
            self._stored_directory = super()._directory_state()
        return self._stored_directory

    def _project_state(self, project_id: str) -> str | None:
        self.hold([project_id])
        return self._held[project_id]

    def _card_state(self, card_id: str) -> str:
        if card_id in self._stored_cards:
            return self._stored_cards[card_id]
        self.hold(self.db.scalars(_PROJECT_OF, {"id": card_id}))
        return super()._card_state(card_id)

    def _load(self, card_id: str, state: str) -> Card:
        return super()._load(card_id, self._stored_cards.setdefault(card_id, state))

    def _lock(self, query: sa.Executable, project_ids: Collection[str]) -> dict[str, str | None]:
        return {row.id: row.state for row in self.db.execute(query, {"ids": list(project_ids)})}


def _overwrite(kept: dict[str, Any], final: dict[str, Any]) -> None:
    for key in kept.keys() & final.keys():
        source: Struct = final[key]
        for name in source.__struct_fields__:
            setattr(kept[key], name, getattr(source, name))
