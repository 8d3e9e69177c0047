"""Which cards need a person. The causes are those of `helix why`."""

from msgspec import Struct

from orchestrator.domain.assignment import agent_of
from orchestrator.domain.card import Card
from orchestrator.domain.queues import queue_of
from orchestrator.domain.remedies import remedy_for
from orchestrator.domain.waits import Cause, Wait
from orchestrator.operations.why import Inquiry
from orchestrator.projections.stays import QUIET_HOLDS

_QUIET_CAUSES = {Cause.NOT_STARTED, Cause.ARCHIVED, Cause.TAKEN_OVER, Cause.BY_HAND}


class Need(Struct, frozen=True):
    """The `subject` is a card, or what holds back many. It is news again when its `occasion` changes."""

    subject: str
    occasion: str


def daily_budget_of(project_id: str) -> str:
    return f"{project_id} {Cause.BUDGET}"


def need_of(inquiry: Inquiry, card: Card) -> Need | None:
    wait = inquiry.wait(card)
    if wait is None or not remedy_for(card, wait.cause).needs_a_person:
        return None
    if wait.cause in _QUIET_CAUSES or (wait.cause is Cause.HELD and card.hold in QUIET_HOLDS):
        return None
    project, queue = inquiry.board.project(card.project_id), queue_of(card)
    if queue is None or wait.cause is Cause.GATE:
        return Need(card.id, _occasion(card, wait))
    subject = f"{project.id} {wait.cause}"
    match wait.cause:
        case Cause.BUDGET:
            return Need(daily_budget_of(project.id), "reached")
        case Cause.PAUSED if project.pause:
            return Need(subject, str(project.pause.since))
        case Cause.AGENT_PAUSED:
            agent = agent_of(project, queue)
            return Need(f"{subject} {agent}", str(project.agent_pauses[agent].since))
    return Need(f"{subject} {wait.text}", str(project.updated_at))


def _occasion(card: Card, wait: Wait) -> str:
    """Neither a landing that meets the same obstacle again nor a reworded reason is a new one."""
    halted_at = card.since if card.failed or card.hold else ""
    what = wait.text if card.blocked or card.over_budget or wait.cause is Cause.PULL_REQUEST else wait.cause
    return f"{card.step:d} {card.phase.started_at} {card.phase.attempts} {halted_at} {what}"
