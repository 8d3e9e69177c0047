"""The figures of a board. The same code takes them from the log and from a simulation."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from events import cards
from events.event import Recorded
from orchestrator.domain.card import Card, Lane
from orchestrator.domain.times import DAY_MS
from orchestrator.domain.waits import Cause

_LABELS = {
    "gate": "a person at a gate",
    "held": "a person to start it",
    "worker": "a worker",
    "dependency": "a dependency",
    "retry": "a retry",
    "rate_limit": "a rate limit",
    "budget": "a budget",
    "landing_turn": "a turn to land",
    "paused": "a paused project",
    "agent_paused": "a paused agent",
}


def reason_label(reason: str) -> str:
    """It reads on from "waiting for"."""
    return f"{reason} capacity" if reason in set(Lane) else _LABELS.get(reason, reason.replace("_", " "))


class Figures(Struct, frozen=True):
    lead_median_seconds: float
    lead_p90_seconds: float
    cards_per_day: float
    total_seconds: float
    running_seconds: float
    lost_seconds: dict[str, float]
    """By reason, summed over the cards, as is `running_seconds`. Together they make up the lead times."""


class Meter:
    def __init__(self) -> None:
        self._waited: dict[str, list[dict[str, int]]] = defaultdict(list)
        self._running: Counter[str] = Counter()

    def observe(self, recorded: Recorded) -> None:
        event = recorded.event
        if type(event) is cards.RunDispatched:
            self._waited[recorded.stream].append(event.waited_ms)
            self._running[recorded.stream] -= recorded.at
        elif type(event) is cards.RunEnded:
            self._running[recorded.stream] += recorded.at

    def counts(self, card: Card) -> bool:
        """An errand, or a card that was closed with no run, says nothing about limits."""
        return card.done and not card.run and not card.errand and card.id in self._waited

    def figures(self, done: Sequence[Card]) -> Figures:
        leads = sorted((card.done_at or 0) - card.created_at for card in done)
        total = max(card.done_at or 0 for card in done) - min(card.created_at for card in done)
        running = sum(self._running[card.id] for card in done)
        lost: Counter[str] = Counter()
        for card in done:
            for waited in self._waited[card.id]:
                lost.update(waited)
            lost[Cause.GATE.value] += card.spec_phase.review_ms + card.work_phase.review_ms
        # No run records the time that its card lay unstarted, stopped or failed.
        lost[Cause.HELD.value] += sum(leads) - running - lost.total()
        return Figures(
            lead_median_seconds=statistics.median(leads) / 1000,
            lead_p90_seconds=leads[math.ceil(len(leads) * 9 / 10) - 1] / 1000,
            cards_per_day=round(len(done) * DAY_MS / max(total, 1), 3),
            total_seconds=total / 1000,
            running_seconds=running / 1000,
            lost_seconds={reason: ms / 1000 for reason, ms in lost.most_common() if ms > 0},
        )
