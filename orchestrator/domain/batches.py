"""Which cards may land in another card's run. Such a rider has no run of its own, and can only land."""

from collections.abc import Iterable

from msgspec import Struct

from events import cards
from orchestrator.domain.card import Card, Step
from orchestrator.domain.decision import SERVICE, Decision
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_of, rank_of

MOST_RIDERS = 31


class Ride(Struct, frozen=True):
    card_id: str
    work: cards.WorkSubmitted
    prepared: cards.LandingPrepared


def riders(project: Project, leader: Card, waiting: Iterable[Card]) -> list[Card]:
    ready = (card for card in waiting if _is_ready(project, card) and _kind(card) == _kind(leader))
    return sorted(ready, key=rank_of)[:MOST_RIDERS]


def may_still_ride(project: Project, card: Card, ride: Ride) -> bool:
    return _is_ready(project, card) and card.work == ride.work


def land_rider(decision: Decision, leader: Card, ride: Ride) -> None:
    """The base has moved, so a stop comes too late. A card that was reset is about other work by now."""
    card, prepared = decision.board.card(ride.card_id), ride.prepared
    landed = cards.CardLanded(prepared.commit, prepared.parent, prepared.parts, leader.id)
    late = cards.NoticePosted(f"Its earlier work was already landing, and landed as {prepared.commit[:12]}")
    decision.record(card, [landed if card.prepared == prepared else late], SERVICE, decision.last)


def _is_ready(project: Project, card: Card) -> bool:
    return card.step is Step.LAND and queue_of(card) is not None and not project.pause


def _kind(card: Card) -> tuple[object, ...]:
    """The agent counts because `verify` is confined as the agent of the run's own card is."""
    return card.branching.base if card.branching else "", card.grip, card.agent, card.built_with
