"""How a card is made, and how people's commands and other cards change it."""

from msgspec import structs

from events import cards
from events.values import Status
from orchestrator.domain.actors import AUTOPILOT
from orchestrator.domain.card import STAGES, Card, Hold, Step
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import enter, finish, fresh_attempts, halt, wait_ended


def new_card(card_id: str, event: cards.CardCreated, at: int, actor: str) -> Card:
    return Card(
        id=card_id,
        project_id=event.project_id,
        number=event.number,
        name=event.name,
        description=event.description,
        priority=event.priority,
        type=event.type,
        labels=event.labels,
        just_do_it=event.just_do_it,
        agent=event.agent,
        key=event.key,
        depends_on=event.depends_on,
        unmet=event.unmet,
        created_at=at,
        created_by=actor,
        tracking=event.tracking,
        errand=event.errand,
        branching=event.branching,
    )


@on
def _created(card: Card, event: cards.CardCreated, at: int, actor: str, position: int) -> None:
    enter(card, Step.IMPLEMENT if card.just_do_it else Step.SPEC, at)
    if event.proposed:
        card.hold, card.held_by = Hold.PROPOSED, actor
    elif event.tracking and not event.tracking.eligible:
        card.hold, card.held_by = Hold.INELIGIBLE, actor
    elif event.tracking and event.type == "epic":
        card.hold = Hold.CHILDLESS


def step_on_start(card: Card) -> Step:
    """A card that was moved from a gate back into a stage's column redoes that stage."""
    if card.step not in STAGES:
        if card.moved_to in (Status.QUEUED_SPEC_GENERATION, Status.SPEC_GENERATION, Status.SPEC_REVISION):
            return Step.SPEC
        if card.moved_to in (
            Status.QUEUED_IMPLEMENTATION,
            Status.IMPLEMENTATION_QUEUED,
            Status.IMPLEMENTATION,
        ):
            return min(card.step, Step.IMPLEMENT)
    return card.step


@on
def _started(card: Card, event: cards.CardStarted, at: int, actor: str, position: int) -> None:
    card.rushed, card.handed_in = event.now, None
    if actor.startswith("user:"):
        card.started_by, card.assignee = (
            card.started_by or actor,
            card.assignee or actor.removeprefix("user:"),
        )
    if card.started and not (card.hold or card.failed or card.released):
        return
    enter(card, step_on_start(card), at)
    fresh_attempts(card)
    card.started, card.reported, card.superseded_by = True, False, ""
    # An orphan that the autopilot takes back is its own to run, within its limits.
    card.released = actor == AUTOPILOT
    card.phase.started_at = card.phase.started_at or at
    card.phase.completed_at = None


@on
def _stopped(card: Card, event: cards.CardStopped, at: int, actor: str, position: int) -> None:
    halt(card)
    card.hold, card.held_by, card.since = Hold.STOPPED, actor, at


@on
def _moved(card: Card, event: cards.CardMoved, at: int, actor: str, position: int) -> None:
    card.moved_to = event.status
    if card.run and not card.run.stopping:
        return
    halt(card)
    card.hold, card.held_by, card.since = Hold.MOVED, actor, at
    if card.landed:
        card.step, card.work, card.landed, card.pulls = Step.IMPLEMENT, None, None, ()
    card.done_at = card.phase.completed_at = None


_FORGOTTEN = structs.fields(Card)[Card.__struct_fields__.index("step") :]


@on
def _reset(card: Card, event: cards.CardReset, at: int, actor: str, position: int) -> None:
    halt(card)
    card.stale_tree = card.stale_tree or card.begun
    card.stale_pulls += tuple(pull for pull in card.pulls if pull.state in ("pending", "open"))
    for field in _FORGOTTEN:
        default = field.default_factory() if callable(field.default_factory) else field.default
        setattr(card, field.name, default)
    enter(card, Step.IMPLEMENT if card.just_do_it else Step.SPEC, at)
    if card.handed_in:
        card.hold, card.held_by = Hold.PROPOSED, card.created_by


@on
def _closed(card: Card, event: cards.CardClosed, at: int, actor: str, position: int) -> None:
    halt(card)
    finish(card, at)


@on
def _dependency_met(card: Card, event: cards.DependencyMet, at: int, actor: str, position: int) -> None:
    card.unmet = tuple(other for other in card.unmet if other != event.dependency)
    if not card.unmet and not card.run and not card.hold and not card.failed:
        wait_ended(card, "dependency", at)


@on
def _dependency_reopened(
    card: Card, event: cards.DependencyReopened, at: int, actor: str, position: int
) -> None:
    card.unmet += (event.dependency,)


@on
def _budget_reached(card: Card, event: cards.CardBudgetReached, at: int, actor: str, position: int) -> None:
    card.over_budget = event.detail


@on
def _budget_raised(card: Card, event: cards.CardBudgetRaised, at: int, actor: str, position: int) -> None:
    card.over_budget = ""
    wait_ended(card, "budget", at)
