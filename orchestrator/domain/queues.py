"""Which queue a card stands in, and its place there.

Whatever holds back the first card of a queue holds back all of it, so the scheduler looks only at the
first card of each. That is why a decision costs the same on any size of board.
"""

from enum import IntEnum
from typing import NamedTuple

from events.values import Priority
from orchestrator.domain.card import Card, Step


class Entry(IntEnum):
    ADMITTED = 0
    """Under way, or started with `--now`: the review and landing limits do not apply."""
    STARTED = 1
    BACKLOG = 2


class Queue(NamedTuple):
    step: Step
    entry: Entry
    agent: str

    @property
    def key(self) -> str:
        return f"{self.step.value}:{self.entry.value}:{self.agent}"


_URGENCY = {priority: order for order, priority in enumerate(Priority)}


def queue_of(card: Card) -> Queue | None:
    """None for a card that runs, is done, or waits for something of its own."""
    if card.run or card.done or card.failed or card.hold or card.unmet:
        return None
    if card.retry_at is not None or card.blocked or card.over_budget:
        return None
    entry = Entry.ADMITTED if card.begun or card.rushed else Entry.STARTED if card.started else Entry.BACKLOG
    return Queue(card.step, entry, card.agent)


def rank_of(card: Card) -> int:
    """Lowest first: a retry (it held its slot), under way, started, backlog; then priority; then age."""
    tier = 0 if card.retrying else 1 if card.begun else 2 if card.started else 3
    return (tier * 10 + _URGENCY[card.priority]) * 10**12 + card.number
