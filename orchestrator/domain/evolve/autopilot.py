"""How the autopilot's events change a card."""

from events import cards
from orchestrator.domain.card import Card, Hold, Step
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import fresh_attempts, halt


@on
def _reworded(card: Card, event: cards.CardReworded, at: int, actor: str, position: int) -> None:
    card.first_name = card.first_name or card.name
    if event.description != card.description:
        earlier = card.description if card.asked_for is None else card.asked_for
        card.asked_for = earlier if card.started and actor.startswith("agent:") else None
    card.name, card.description = event.name, event.description


@on
def _reprioritized(card: Card, event: cards.CardReprioritized, at: int, actor: str, position: int) -> None:
    card.priority = event.priority


@on
def _child_added(card: Card, event: cards.ChildAdded, at: int, actor: str, position: int) -> None:
    if card.is_epic and not event.done:
        card.done_at = None
    card.children += (event.child,)
    card.hold = None if card.hold is Hold.CHILDLESS else card.hold
    _depend(card, event.child, event.done)


@on
def _superseded(card: Card, event: cards.CardSuperseded, at: int, actor: str, position: int) -> None:
    halt(card)
    card.superseded_by = event.by
    _depend(card, event.by, event.done)


@on
def _taken(card: Card, event: cards.CardTaken, at: int, actor: str, position: int) -> None:
    card.grip, card.released, card.since = event.grip, False, at


@on
def _released(card: Card, event: cards.CardReleased, at: int, actor: str, position: int) -> None:
    card.grip = None
    if not card.blocked and not card.over_budget:
        halt(card)
    card.released = card.begun and not (card.done or card.failed or card.hold)


@on
def _review_requested(card: Card, event: cards.ReviewRequested, at: int, actor: str, position: int) -> None:
    card.review_due = True


@on
def _review_reported(card: Card, event: cards.ReviewReported, at: int, actor: str, position: int) -> None:
    card.review_due, card.reviewed = False, card.step is Step.WORK_GATE


@on
def _stage_reported(card: Card, event: cards.StageReported, at: int, actor: str, position: int) -> None:
    assert card.errand
    card.reports += (event,)
    card.reported = len(card.reports) >= len(card.errand.agents)
    fresh_attempts(card)


@on
def _cards_filed(card: Card, event: cards.CardsFiled, at: int, actor: str, position: int) -> None:
    """It changes the cards that it names, through their own events."""


def _depend(card: Card, other: str, done: bool) -> None:
    if other not in card.depends_on:
        card.depends_on += (other,)
        card.unmet += () if done else (other,)
