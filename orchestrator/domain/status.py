"""The status, column and lane of a card, all derived from its state."""

from events.values import Stage, Status
from orchestrator.domain.card import SPEC_STEPS, Card, Lane, Step

COLUMNS = {
    Status.BACKLOG: "backlog",
    Status.SPEC_FAILED: "backlog",
    Status.QUEUED_SPEC_GENERATION: "planning",
    Status.SPEC_GENERATION: "planning",
    Status.SPEC_REVIEW: "planning",
    Status.SPEC_REVISION: "planning",
    Status.SPEC_APPROVED: "planning",
    Status.QUEUED_IMPLEMENTATION: "implementation",
    Status.IMPLEMENTATION_QUEUED: "implementation",
    Status.IMPLEMENTATION: "implementation",
    Status.IMPLEMENTATION_REVIEW: "implementation",
    Status.IMPLEMENTATION_FAILED: "implementation",
    Status.PULL_REQUEST: "pull_request",
    Status.DONE: "done",
}

COLUMN_ORDER = tuple(dict.fromkeys(COLUMNS.values()))
UNFINISHED = tuple(status for status in Status if status is not Status.DONE)
IN_REVIEW = (Status.SPEC_REVIEW, Status.IMPLEMENTATION_REVIEW)

_RUN_LANES = {
    Stage.SPEC: Lane.PLANNING,
    Stage.IMPLEMENT: Lane.IMPLEMENTATION,
    Stage.REVIEW: Lane.REVIEW,
    Stage.LAND: Lane.LANDING,
}
_GATE_LANES = {Step.SPEC_GATE: Lane.REVIEW, Step.WORK_GATE: Lane.REVIEW, Step.LAND: Lane.LANDING}
_SLOT_LANES = {Step.SPEC: Lane.PLANNING, Step.IMPLEMENT: Lane.IMPLEMENTATION, **_GATE_LANES}


def status_of(card: Card) -> Status:
    if card.done:
        return Status.DONE
    if card.moved_to:
        return card.moved_to
    if card.failed:
        return Status.SPEC_FAILED if card.step in SPEC_STEPS else Status.IMPLEMENTATION_FAILED
    if not card.started:
        return Status.BACKLOG
    run = card.run if card.run and not card.run.stopping else None
    working = card.retry_at is not None or bool(run and run.worker)
    match card.step:
        case Step.SPEC:
            if card.from_gate:
                return Status.SPEC_REVISION
            return Status.SPEC_GENERATION if working else Status.QUEUED_SPEC_GENERATION
        case Step.SPEC_GATE:
            return Status.SPEC_REVIEW
        case Step.IMPLEMENT:
            if card.from_gate:
                return Status.SPEC_APPROVED
            if working:
                return Status.IMPLEMENTATION
            return Status.IMPLEMENTATION_QUEUED if run else Status.QUEUED_IMPLEMENTATION
        case Step.LAND if card.proposed or card.has_open_pull:
            return Status.PULL_REQUEST
        case _:
            return Status.IMPLEMENTATION_REVIEW


def lane_of(card: Card) -> Lane | None:
    """The lane whose limit the card counts against. A run counts until its processes are gone."""
    if card.errand is not None and card.work is None:
        return None
    if card.run is not None:
        return _RUN_LANES.get(card.run.stage)
    if card.unmet or card.done_at is not None or card.archived:
        return None
    if card.hold is not None:
        return Lane.REVIEW if card.moved_to in IN_REVIEW and not card.handed_in else None
    if card.failed or card.over_budget or (card.released and card.step not in _GATE_LANES):
        return None
    if card.retry_at is not None:
        return _SLOT_LANES[card.step]
    return Lane.REVIEW if card.from_gate else _GATE_LANES.get(card.step)
