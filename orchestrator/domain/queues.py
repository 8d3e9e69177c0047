"""Which queue a card stands in, and its place there.

Whatever holds back the first card of a queue holds back all of it, so the scheduler looks only at the
first card of each. That is why a decision costs the same on any size of board.
"""

from enum import IntEnum
from typing import NamedTuple

from events.tracking import Grip
from events.values import Priority
from orchestrator.domain.card import STAGES, Card, Step

AGENT_REJECTIONS = 2


class Entry(IntEnum):
    ADMITTED = 0
    """Under way, or started with `--now`: the review and landing limits do not apply."""
    STARTED = 1
    BACKLOG = 2


class Standing(IntEnum):
    """What else decides how a queue's cards are treated, as bits. `IntFlag` is slow to combine them."""

    TRACKED = 1
    ERRAND = 2
    RELEASED = 4
    REVIEW_DUE = 8
    ESCALATED = 16


class Queue(NamedTuple):
    step: Step
    entry: Entry
    agent: str
    standing: int = 0
    grip: Grip | None = None

    @property
    def key(self) -> str:
        return f"{self.step:d}:{self.entry:d}:{self.standing:d}:{self.grip is not None:d}:{self.agent}"


_URGENCY = {priority: order for order, priority in enumerate(Priority)}


def queue_of(card: Card) -> Queue | None:
    """None for a card that runs, is done, or waits for something of its own."""
    if card.run or card.done or card.failed or card.hold or card.unmet or card.archived:
        return None
    if card.retry_at is not None or card.blocked or card.over_budget or card.proposed or card.opened:
        return None
    return queue_for(card, card.grip)


def queue_for(card: Card, grip: Grip | None) -> Queue:
    """Where the card would stand, held in this grip or in none."""
    # A card that was only opened has begun, and is still in the backlog.
    admitted = card.rushed or (card.begun and card.started)
    entry = Entry.ADMITTED if admitted else Entry.STARTED if card.started else Entry.BACKLOG
    agent, standing = card.agent, 0
    if card.tracking:
        standing |= Standing.TRACKED
    if card.released:
        standing |= Standing.RELEASED
    if card.step not in STAGES:
        standing |= Standing.REVIEW_DUE if card.review_due else 0
        standing |= Standing.ESCALATED if card.agent_rejections >= AGENT_REJECTIONS else 0
    elif card.errand and not card.work:
        standing |= Standing.ERRAND
        agent = card.errand.agents[min(len(card.reports), len(card.errand.agents) - 1)]
    return Queue(card.step, entry, agent, standing, grip)


def rank_of(card: Card) -> int:
    """Lowest first: a retry (it held its slot), under way, started, backlog; then priority; then age.

    Among tracked cards of one priority, those that say what is wanted of them go before those that do not.
    """
    tier = 0 if card.retrying else 3 if not card.started else 1 if card.begun else 2
    urgency, vague = _URGENCY[card.priority], False
    if tracking := card.tracking:
        urgency += tracking.lowest and card.priority is Priority.LOW
        vague = not (tracking.spec_id or tracking.acceptance or tracking.design)
    return ((tier * 10 + urgency) * 2 + vague) * 10**12 + card.number
