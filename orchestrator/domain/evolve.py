"""How each event changes its card."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from msgspec import structs

from events import cards, edits
from events.event import Event
from events.values import Outcome, Stage, Status
from orchestrator.domain.actors import AUTOPILOT, SCHEDULER
from orchestrator.domain.card import STAGES, Card, Hold, Phase, Run, Step, Verdict

KEPT_NOTICES = 5

HALTING = (
    cards.CardStopped,
    cards.CardClosed,
    cards.CardReset,
    cards.CardReleased,
    cards.CardSuperseded,
    cards.SpecApproved,
    cards.SpecRejected,
    cards.WorkApproved,
    cards.WorkRejected,
    edits.CardArchived,
    edits.CardDeleted,
    edits.AgentSwitched,
)
"""Each tells the card's run, if it has one, to stop."""

Handler = Callable[[Card, Any, int, str, int], None]
HANDLERS: dict[type[Event], Handler] = {}
"""By event type. Each takes the card, the event, and the event's time, actor and position."""

H = TypeVar("H", bound=Handler)


def _on(handler: H) -> H:
    HANDLERS[get_type_hints(handler)["event"]] = handler
    return handler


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


@_on
def _created(card: Card, event: cards.CardCreated, at: int, actor: str, position: int) -> None:
    _enter(card, Step.IMPLEMENT if card.just_do_it else Step.SPEC, at)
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


@_on
def _started(card: Card, event: cards.CardStarted, at: int, actor: str, position: int) -> None:
    card.rushed = event.now
    if actor.startswith("user:"):
        card.started_by, card.assignee = (
            card.started_by or actor,
            card.assignee or actor.removeprefix("user:"),
        )
    if card.started and not (card.hold or card.failed or card.released):
        return
    _enter(card, step_on_start(card), at)
    _fresh_attempts(card)
    card.started, card.reported, card.superseded_by = True, False, ""
    # An orphan that the autopilot takes back is its own to run, within its limits.
    card.released = actor == AUTOPILOT
    card.phase.started_at = card.phase.started_at or at
    card.phase.completed_at = None


@_on
def _stopped(card: Card, event: cards.CardStopped, at: int, actor: str, position: int) -> None:
    _halt(card)
    card.hold, card.held_by, card.since = Hold.STOPPED, actor, at


@_on
def _moved(card: Card, event: cards.CardMoved, at: int, actor: str, position: int) -> None:
    card.moved_to = event.status
    if card.run and not card.run.stopping:
        return
    _halt(card)
    card.hold, card.held_by, card.since = Hold.MOVED, actor, at
    if card.landed:
        card.step, card.work, card.landed = Step.IMPLEMENT, None, None
    card.done_at = card.phase.completed_at = None


_FORGOTTEN = structs.fields(Card)[Card.__struct_fields__.index("step") :]


@_on
def _reset(card: Card, event: cards.CardReset, at: int, actor: str, position: int) -> None:
    _halt(card)
    card.stale_tree = card.stale_tree or card.begun
    for field in _FORGOTTEN:
        default = field.default_factory() if callable(field.default_factory) else field.default
        setattr(card, field.name, default)
    _enter(card, Step.IMPLEMENT if card.just_do_it else Step.SPEC, at)


@_on
def _closed(card: Card, event: cards.CardClosed, at: int, actor: str, position: int) -> None:
    _halt(card)
    _finish(card, at)


@_on
def _failed(card: Card, event: cards.CardFailed, at: int, actor: str, position: int) -> None:
    card.failed, card.error, card.moved_to = True, event.cause, None


@_on
def _dependency_met(card: Card, event: cards.DependencyMet, at: int, actor: str, position: int) -> None:
    card.unmet = tuple(other for other in card.unmet if other != event.dependency)
    if not card.unmet and not card.run and not card.hold and not card.failed:
        _wait_ended(card, "dependency", at)


@_on
def _dependency_reopened(
    card: Card, event: cards.DependencyReopened, at: int, actor: str, position: int
) -> None:
    card.unmet += (event.dependency,)


@_on
def _budget_reached(card: Card, event: cards.CardBudgetReached, at: int, actor: str, position: int) -> None:
    card.over_budget = event.detail


@_on
def _budget_raised(card: Card, event: cards.CardBudgetRaised, at: int, actor: str, position: int) -> None:
    card.over_budget = ""
    _wait_ended(card, "budget", at)


@_on
def _dispatched(card: Card, event: cards.RunDispatched, at: int, actor: str, position: int) -> None:
    card.run = Run(
        event.run_id, event.stage, event.attempt, event.agent, position, at, event.model, event.effort
    )
    card.ran_with, card.ran_piloted = event.agent or card.ran_with, card.grip is not None
    if event.stage is not Stage.REVIEW:
        card.built_with = event.agent or card.built_with
    if not card.started and not card.assignee and card.created_by.startswith("user:"):
        card.assignee = card.created_by.removeprefix("user:")
    card.started = card.begun = True
    card.from_gate = card.retrying = False
    card.since, card.waited_ms = at, {}
    phase = card.phase
    if phase.started_at is None:
        phase.started_at = at - sum(event.waited_ms.values())


@_on
def _claimed(card: Card, event: cards.RunClaimed, at: int, actor: str, position: int) -> None:
    assert card.run
    card.run.worker, card.since = event.worker, at


@_on
def _launched(card: Card, event: cards.AgentLaunched, at: int, actor: str, position: int) -> None:
    assert card.run
    card.run.launched_at = at
    if card.begun:
        card.branch = event.branch or card.branch


@_on
def _notice(card: Card, event: cards.NoticePosted, at: int, actor: str, position: int) -> None:
    card.notices = (*(text for text in card.notices if text != event.text), event.text)[-KEPT_NOTICES:]


@_on
def _run_ended(card: Card, event: cards.RunEnded, at: int, actor: str, position: int) -> None:
    run = card.run
    assert run
    card.run = None
    if not run.stopping:
        card.since = at
    if card.moved_to and not card.hold:
        card.moved_to = None
    if event.usage.input_tokens or event.usage.output_tokens or event.usage.cost_usd is not None:
        card.usage += event.usage
    if not card.begun:  # It was reset under the run.
        return
    # A review at a gate has a conversation of its own, and its time is time at the gate.
    own_work = run.stage is not Stage.LAND and (
        run.stage is not Stage.REVIEW or (card.errand is not None and not card.work)
    )
    phase = card.phase
    if own_work:
        card.conversation = event.conversation or card.conversation
        phase.working_ms += event.agent_ms
    if event.outcome is Outcome.SUCCEEDED:
        card.failures, card.error = 0, ""
    elif event.outcome is Outcome.FAILED:
        card.failures, card.error = card.failures + 1, event.detail
    else:
        return
    if own_work:
        card.attempt += 1
        phase.attempts += 1
        card.repairs += card.repair is not None


@_on
def _retry_scheduled(card: Card, event: cards.RetryScheduled, at: int, actor: str, position: int) -> None:
    card.retry_at, card.error = event.retry_at, event.why or card.error


@_on
def _retry_due(card: Card, event: cards.RetryDue, at: int, actor: str, position: int) -> None:
    card.retry_at, card.retrying = None, True
    _wait_ended(card, "retry", at)


@_on
def _spec_written(card: Card, event: cards.SpecWritten, at: int, actor: str, position: int) -> None:
    card.spec = event.spec
    _enter(card, Step.SPEC_GATE, at)


@_on
def _spec_approved(card: Card, event: cards.SpecApproved, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.SPEC, True, actor, at, event.comments), Step.IMPLEMENT)
    card.spec_phase.completed_at = at
    card.work_phase.started_at = card.work_phase.started_at or at


@_on
def _spec_rejected(card: Card, event: cards.SpecRejected, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.SPEC, False, actor, at, event.comments, event.changes), Step.SPEC)


@_on
def _work_submitted(card: Card, event: cards.WorkSubmitted, at: int, actor: str, position: int) -> None:
    card.work, card.prepared, card.review_due = event, None, False
    _enter(card, Step.WORK_GATE, at)


@_on
def _work_approved(card: Card, event: cards.WorkApproved, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.IMPLEMENT, True, actor, at, event.comments), Step.LAND)


@_on
def _work_rejected(card: Card, event: cards.WorkRejected, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.IMPLEMENT, False, actor, at, event.comments, event.changes), Step.IMPLEMENT)
    card.repair = None


@_on
def _prepared(card: Card, event: cards.LandingPrepared, at: int, actor: str, position: int) -> None:
    card.prepared = event


@_on
def _landing_rejected(card: Card, event: cards.LandingRejected, at: int, actor: str, position: int) -> None:
    card.repair, card.failures = event, 0
    _enter(card, Step.IMPLEMENT, at)


@_on
def _blocked(card: Card, event: cards.LandingBlocked, at: int, actor: str, position: int) -> None:
    card.blocked = event


@_on
def _unblocked(card: Card, event: cards.LandingUnblocked, at: int, actor: str, position: int) -> None:
    card.blocked = None
    _wait_ended(card, "checkout", at)


@_on
def _landed(card: Card, event: cards.CardLanded, at: int, actor: str, position: int) -> None:
    card.landed = cards.LandingPrepared(event.commit, event.parent)
    card.prepared = card.repair = None
    _finish(card, at)


@_on
def _cleared(card: Card, event: cards.WorktreeCleared, at: int, actor: str, position: int) -> None:
    card.stale_tree = False
    if event.kept_ref:
        card.kept_refs += (event.kept_ref,)


@_on
def _reworded(card: Card, event: cards.CardReworded, at: int, actor: str, position: int) -> None:
    card.first_name = card.first_name or card.name
    card.name, card.description = event.name, event.description


@_on
def _reprioritized(card: Card, event: cards.CardReprioritized, at: int, actor: str, position: int) -> None:
    card.priority = event.priority


@_on
def _child_added(card: Card, event: cards.ChildAdded, at: int, actor: str, position: int) -> None:
    if card.is_epic and not event.done:
        card.done_at = None
    card.children += (event.child,)
    card.hold = None if card.hold is Hold.CHILDLESS else card.hold
    _depend(card, event.child, event.done)


@_on
def _superseded(card: Card, event: cards.CardSuperseded, at: int, actor: str, position: int) -> None:
    _halt(card)
    card.superseded_by = event.by
    _depend(card, event.by, event.done)


@_on
def _taken(card: Card, event: cards.CardTaken, at: int, actor: str, position: int) -> None:
    card.grip, card.released, card.since = event.grip, False, at


@_on
def _released(card: Card, event: cards.CardReleased, at: int, actor: str, position: int) -> None:
    card.grip = None
    if not card.blocked and not card.over_budget:
        _halt(card)
    card.released = card.begun and not (card.done or card.failed or card.hold)


@_on
def _review_requested(card: Card, event: cards.ReviewRequested, at: int, actor: str, position: int) -> None:
    card.review_due = True


@_on
def _review_reported(card: Card, event: cards.ReviewReported, at: int, actor: str, position: int) -> None:
    card.review_due, card.reviewed = False, card.step is Step.WORK_GATE


@_on
def _stage_reported(card: Card, event: cards.StageReported, at: int, actor: str, position: int) -> None:
    assert card.errand
    card.reports += (event,)
    card.reported = len(card.reports) >= len(card.errand.agents)
    _fresh_attempts(card)


@_on
def _cards_filed(card: Card, event: cards.CardsFiled, at: int, actor: str, position: int) -> None:
    """It changes the cards that it names, through their own events."""


def _depend(card: Card, other: str, done: bool) -> None:
    if other not in card.depends_on:
        card.depends_on += (other,)
        card.unmet += () if done else (other,)


def _enter(card: Card, step: Step, at: int) -> None:
    _leave_gate(card, at)
    card.step, card.since, card.waited_ms = step, at, {}
    card.hold = card.moved_to = None
    card.failed = False
    if step not in STAGES:
        card.gate_since = at


def _leave_gate(card: Card, at: int) -> None:
    if card.gate_since is not None:
        card.phase.review_ms += at - card.gate_since
        card.gate_since = None


def _judged(card: Card, verdict: Verdict, then: Step) -> None:
    _halt(card)
    card.verdicts += (verdict,)
    card.review_due, card.failures, card.error = False, 0, ""
    card.released = card.released and verdict.by == SCHEDULER
    _enter(card, then, verdict.at)
    card.from_gate = verdict.stage is Stage.SPEC
    if then is not Step.LAND:
        _fresh_attempts(card)


def _fresh_attempts(card: Card) -> None:
    card.attempt, card.failures, card.repairs = 1, 0, 0


def _wait_ended(card: Card, kind: str, at: int) -> None:
    card.waited_ms[kind] = card.waited_ms.get(kind, 0) + at - card.since
    card.since = at


def _halt(card: Card) -> None:
    if card.run:
        card.run.stopping = True
    card.retry_at = card.blocked = None
    card.retrying, card.over_budget = False, ""


def _finish(card: Card, at: int) -> None:
    _leave_gate(card, at)
    card.done_at = card.since = at
    card.released = False
    card.hold = card.moved_to = None
    card.stale_tree = card.stale_tree or (card.begun and not card.keep_alive)
    phase: Phase = card.phase
    if phase.started_at is not None:
        phase.completed_at = at
