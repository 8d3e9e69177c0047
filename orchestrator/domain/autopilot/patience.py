"""What an autopilot run waits out, since it ends with nobody's help."""

from events.tracking import Grip
from events.values import Outage
from orchestrator.domain.assignment import agent_of
from orchestrator.domain.autopilot import selection
from orchestrator.domain.board import Board
from orchestrator.domain.card import Card, Lane
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import AgentPause, Project
from orchestrator.domain.queues import queue_for
from orchestrator.domain.status import IN_REVIEW
from orchestrator.domain.waits import Cause, Wait, wait_of

_PASSES = {
    Cause.WORKER,
    Cause.RETRY,
    Cause.PLANNING,
    Cause.IMPLEMENTATION,
    Cause.LANDING_TURN,
    Cause.RATE_LIMIT,
}


def wait_under(board: Board, project: Project, card: Card, grip: Grip) -> Wait | None:
    """For a free card, what it would wait for once taken."""
    if selection.is_free(card):
        return selection.wait_if_taken(project, card, grip)
    return wait_of(card, project, lambda other: board.card(other).name, wanted=True)


def pause_behind(project: Project, card: Card, wait: Wait, grip: Grip) -> AgentPause | None:
    if wait.cause is not Cause.AGENT_PAUSED:
        return None
    return project.agent_pauses[agent_of(project, queue_for(card, grip))]


def passes(project: Project, card: Card, wait: Wait, grip: Grip) -> bool:
    if pause := pause_behind(project, card, wait, grip):
        return pause.cause.outage is Outage.PROVIDER or pause.trial_run is not None
    return wait.cause in _PASSES


def in_review(board: Board, project: Project) -> list[Card]:
    return board.in_status(project.id, IN_REVIEW)


def awaited(board: Board, project: Project, pilot: Pilot) -> str:
    """What a run that holds no card is waiting for. Empty if nothing more will come by itself."""
    if pilot.terms.card:
        card = board.card(pilot.terms.card)
        wait = wait_under(board, project, card, pilot.grip)
        if wait is None:
            return f"{card.label}: the service is already at work on it"
        return f"{card.label}: {wait.text}" if passes(project, card, wait, pilot.grip) else ""
    for card in selection.candidates(board, project, pilot.focus):
        wait = selection.wait_if_taken(project, card, pilot.grip)
        if wait and passes(project, card, wait, pilot.grip):
            return f"{card.label}: {wait.text}"
    # A card that the service itself runs may be what the next one depends on.
    busy = project.counts[Lane.PLANNING] or project.counts[Lane.IMPLEMENTATION] or project.landing_card
    if busy or any(card.run or card.retry_at for card in in_review(board, project)):
        return "Waiting for the cards that the service itself is running"
    return ""
