"""The tracker as a stage's prompt shows it, at a size that does not grow with the board."""

import sqlalchemy as sa
from msgspec import Struct

from events.tracking import Grip
from events.values import Status
from orchestrator.domain.autopilot import selection
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.status import UNFINISHED
from orchestrator.domain.waits import wait_of
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS

OPEN_SHOWN = 100
DONE_SHOWN = 30


class Overview(Struct, frozen=True):
    open: list[Card]
    blocked: list[tuple[Card, str]]
    done: list[Card]
    open_count: int
    done_count: int


def overview(board: SqlBoard, project: Project, grip: Grip | None) -> Overview:
    cards = sa.select(CARDS.c.id, CARDS.c.state).where(CARDS.c.project_id == project.id)
    unfinished = cards.where(CARDS.c.status.in_(UNFINISHED))
    finished = cards.where(CARDS.c.status == Status.DONE).order_by(CARDS.c.number.desc())
    free, blocked = [], []
    for card in list(board.select(unfinished.order_by(CARDS.c.number).limit(OPEN_SHOWN))):
        if card.unmet:
            blocked.append((card, f"Waiting for {', '.join(card.unmet)}"))
            continue
        if grip and selection.is_free(card):
            wait = selection.wait_if_taken(project, card, grip)
        else:
            wait = wait_of(card, project, lambda other: board.card(other).name)
        if wait:
            blocked.append((card, wait.text))
        else:
            free.append(card)
    counts = queries.status_counts(board, project.id)
    done_count = counts.pop(Status.DONE, 0)
    done = list(board.select(finished.limit(DONE_SHOWN)))
    return Overview(free, blocked, done, sum(counts.values()), done_count)
