"""One card's life. It replays only the card's stream and its project's, so the log's size does not matter."""

import heapq
from collections import Counter
from itertools import zip_longest

from events import log, projects
from events.cards import RunDispatched
from events.event import TYPES
from events.values import Stage
from orchestrator.domain.board import fold
from orchestrator.domain.card import Card
from orchestrator.domain.memory import MemoryBoard
from orchestrator.domain.status import status_of
from orchestrator.domain.waits import Cause, Wait, wait_of
from orchestrator.operations.views import Json, event_view, queue_reason
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

_CONDITIONS = [name for name, kind in TYPES.items() if kind.__module__ == projects.__name__]
"""Not the autopilot's decisions: they grow with the board, and reach a card through its own events."""


def timeline(present: SqlBoard, card: Card, now: int) -> Json:
    """The project's events appear where they changed what the card waited for."""
    own = list(log.read(present.db, stream=card.id))
    around = log.read(present.db, stream=card.project_id, types=_CONDITIONS)
    events = list(heapq.merge(own, around, key=lambda recorded: recorded.position))
    past = MemoryBoard()
    entries: list[Json] = []
    spent: Counter[str] = Counter()
    wait: Wait | None = None
    doing, last_at = "", 0
    for recorded, following in zip_longest(events, events[1:]):
        fold(past, [(recorded.position, recorded.stream, recorded.at, recorded.actor, recorded.event)])
        then = past.cards.get(card.id)
        if then is None or (then.done and recorded.stream != card.id):
            continue
        # The rest of the same transaction, such as another card taking the last slot, counts too.
        settled = log.position_at(present.db, recorded.at)
        settled = min(settled, following.position - 1) if following else settled
        project = past.project(card.project_id)
        project.full, project.landing_card = queries.congestion_at(present, project.id, settled)
        before, wait = wait, wait_of(then, project, lambda other: present.card(other).name)
        if recorded.stream != card.id and wait == before:
            continue
        gap = recorded.at - last_at if entries else 0
        if isinstance(recorded.event, RunDispatched):
            doing = f"waiting: {next(reversed(recorded.event.waited_ms), Cause.WORKER)}"
        spent[doing] += gap
        doing, last_at = _doing(then, wait), recorded.at
        state = {
            "status": status_of(then),
            "queue_reason": queue_reason(wait),
            "seconds_since_last": gap / 1000,
        }
        entries.append(event_view(recorded) | state)
    spent[doing] += max(now - last_at, 0)
    return {"events": entries, "seconds": {kind: ms / 1000 for kind, ms in spent.items() if kind and ms}}


def _doing(card: Card, wait: Wait | None) -> str:
    if card.done:
        return ""
    if card.run and card.run.worker:
        return "landing" if card.run.stage is Stage.LAND else "working" if card.run.launched_at else "set-up"
    if wait is None or wait.cause is Cause.GATE:
        return "review"
    return (
        wait.cause.value
        if wait.cause in (Cause.FAILED, Cause.HELD, Cause.NOT_STARTED)
        else f"waiting: {wait.cause}"
    )
