"""How many cards wait for each reason, kept so that asking costs the same on any size of board.

Cards that must share a reason are one group, and the scheduler's own checks are asked about one of each.
"""

from collections import Counter
from collections.abc import Hashable

import sqlalchemy as sa

from events.rows import STREAMED
from orchestrator.domain.card import Card
from orchestrator.domain.queues import queue_of
from orchestrator.domain.status import UNFINISHED
from orchestrator.domain.waits import Cause, Wait, wait_of
from orchestrator.operations.views import wait_now
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS, decode_card

_STATES = sa.select(CARDS.c.state).where(CARDS.c.status.in_(UNFINISHED))

Group = tuple[Hashable, set[str]]
"""What its cards have in common, and their ids."""


class Census:
    def __init__(self, board: SqlBoard) -> None:
        self._groups: dict[Hashable, Group] = {}
        self._group_of: dict[str, Group] = {}
        with board.db.scalars(_STATES, execution_options=STREAMED) as states:
            for state in states:
                self.note(board, decode_card(state))

    def note(self, board: SqlBoard, card: Card) -> None:
        if was := self._group_of.pop(card.id, None):
            likeness, members = was
            members.remove(card.id)
            if not members:
                del self._groups[likeness]
        if card.listed and not card.done:
            likeness = _likeness(board, card)
            _, members = self._group_of[card.id] = self._groups.setdefault(likeness, (likeness, set()))
            members.add(card.id)

    def waiting(self, board: SqlBoard, trouble: Wait | None) -> Counter[tuple[str, Cause]]:
        """By project and cause."""
        counts: Counter[tuple[str, Cause]] = Counter()
        for _, members in self._groups.values():
            card = board.card(next(iter(members)))
            if wait := wait_now(board, card, trouble):
                counts[card.project_id, wait.cause] += len(members)
        return counts


def _likeness(board: SqlBoard, card: Card) -> Hashable:
    """All that a reason takes from the card, so that no change to its project can split a group."""
    if card.run:
        return card.id
    if queue := queue_of(card):
        return card.project_id, queue.key
    wait = wait_of(card, board.project(card.project_id), str, wanted=True)
    return card.project_id, wait and wait.cause, bool(card.started or card.tracking), card.closes_itself
