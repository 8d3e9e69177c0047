"""Which card an autopilot run would take next. `helix next` and `--dry-run` ask the same."""

from events.tracking import Grip, Terms
from orchestrator.domain.board import Board
from orchestrator.domain.card import Card
from orchestrator.domain.pilot import grip_of
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_for, queue_of, rank_of
from orchestrator.domain.waits import Cause, Wait, blocker


def wait_if_taken(project: Project, card: Card, grip: Grip) -> Wait | None:
    return blocker(project, queue_for(card, grip))


def is_free(card: Card) -> bool:
    """It stands in a queue, and the autopilot does not hold it."""
    return not card.grip and queue_of(card) is not None


def candidates(board: Board, project: Project, focus: str = "") -> list[Card]:
    """The free cards that could be first: those under way, then the focused epic's children, then by rank."""
    children = [board.card(child) for child in board.card(focus).unmet] if focus else []
    first = {child.id for child in children}
    found = {card.id: card for card in (*board.heads(project.id), *children) if is_free(card)}
    return sorted(found.values(), key=lambda card: (not card.begun, card.id not in first, rank_of(card)))


def next_card(board: Board, project: Project, terms: Terms) -> Card | None:
    """A card that waits only for a slot, or for a pause to end, is still the next."""
    pilot = project.active_pilot
    grip = pilot.grip if pilot else grip_of(terms, project.config.limits.implementation)
    free = candidates(board, project, pilot.focus if pilot else "")
    waits = [(card, wait_if_taken(project, card, grip)) for card in free]
    ready = [(bool(wait), card) for card, wait in waits if not wait or wait.cause is not Cause.GATE]
    return min(ready, key=lambda pair: pair[0])[1] if ready else None
