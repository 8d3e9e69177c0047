"""A board a page at a time, now or at any moment of the log. Its cost hardly grows with either."""

from typing import Annotated, Literal

from msgspec import Meta

from events import log
from events.values import Priority, Usage
from orchestrator.domain.card import Card
from orchestrator.domain.status import COLUMNS, status_of
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Wait, first_line
from orchestrator.operations.listing import Count
from orchestrator.operations.live_view import live_view
from orchestrator.operations.moments import Moment
from orchestrator.operations.needs import need_of
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.replaying import past_at, project_then
from orchestrator.operations.views import (
    Json,
    event_view,
    queue_reason,
    sandbox_state,
    usage_view,
    wait_now,
)
from orchestrator.operations.why import Inquiry
from orchestrator.projections import stays
from orchestrator.projections.past import EVERY_CARD, SHELVES, Past, Sieve, neighbours

PAGE = 30
MOST_NEEDS_SHOWN = 20
LANES = {"planning": "planning", "implementation": "implementation", "pull_request": "landing"}

Column = Literal["backlog", "planning", "implementation", "pull_request", "done"]
Limit = Annotated[int, Meta(ge=0, le=1000)]


@shared
def view(
    call: Call,
    project: str | None = None,
    at: Moment | None = None,
    filters: Sieve = EVERY_CARD,
    limit: Limit = PAGE,
    limits: dict[Column, Limit] | None = None,
) -> Json:
    """`limits` gives single columns another length."""
    lengths = {str(name): length for name, length in (limits or {}).items()}
    with call.engine.read() as present:
        board = past_at(call, present, project, at)
        then = project_then(board)
        columns = []
        for name in SHELVES:
            found = _column(call, board, name, filters, 0, lengths.get(name, limit), live=at is None)
            total = found["count"] if filters == EVERY_CARD else board.count(name)
            lane = {"name": LANES[name]} | then["lanes"][LANES[name]] if then and name in LANES else None
            columns.append({"name": name, "total": total, "lane": lane} | found)
        now = call.engine.clock()
        if at is not None:
            now = min(at.at, now) if at.position is None else board.time or 0
        return {
            "project": then,
            "live": at is None,
            "position": board.position,
            "now": stamp(max(now, board.project(board.project_id).created_at)),
            **_slider(board),
            "columns": columns,
            "needs_you": _needs(board, None if at else call.engine.trouble(), now),
        }


@shared
def column(
    call: Call,
    column: Column,
    project: str | None = None,
    at: Moment | None = None,
    filters: Sieve = EVERY_CARD,
    offset: Count = 0,
    limit: Limit = PAGE,
) -> Json:
    with call.engine.read() as present:
        board = past_at(call, present, project, at)
        return _column(call, board, column, filters, offset, limit, live=at is None)


@shared
def choices(call: Call, project: str | None = None) -> Json:
    """What the board can be filtered by."""
    with call.engine.read() as present:
        board = past_at(call, present, project, None)
        agents = [agent.name for agent in board.project(board.project_id).config.agents]
        return {"labels": board.labels(), "agents": agents, "priorities": list(Priority)}


def _column(call: Call, board: Past, name: str, sieve: Sieve, offset: int, limit: int, *, live: bool) -> Json:
    cards, trouble = board.page(name, sieve, offset, limit), call.engine.trouble() if live else None
    board.cards([card.unmet[0] for card in cards if card.unmet])
    is_whole = not offset and len(cards) < limit
    return {
        "count": len(cards) if is_whole else board.count(name, sieve),
        "cards": [
            _tile(board, card, trouble) | (_live(call, card, trouble) if live else {}) for card in cards
        ],
    }


def _tile(board: Past, card: Card, trouble: Wait | None) -> Json:
    status, wait, run = status_of(card), wait_now(board, card, trouble), card.run
    return {
        "id": card.id,
        "task_number": card.number,
        "name": card.name,
        "status": status,
        "column": COLUMNS[status],
        "priority": card.priority,
        "type": card.type,
        "labels": card.labels,
        "agent": board.project(card.project_id).agent_name(stays.agent_of(card)),
        "archived": card.archived,
        "new": card.is_new,
        "question": first_line(card.question) or None,
        "assignee": card.assignee,
        "just_do_it_mode": card.just_do_it,
        "queue_reason": queue_reason(wait),
        "cause": wait and wait.cause,
        "error": first_line(card.error) or None,
        "run": run and {"id": run.id, "stage": run.stage, "attempt": run.attempt},
        "usage": usage_view(card.usage) if card.usage != Usage() else None,
        "created_at": stamp(card.created_at),
        "status_updated_at": stamp(card.since),
    }


def _live(call: Call, card: Card, trouble: Wait | None) -> Json:
    return live_view(call.engine, card) | {"sandbox_state": sandbox_state(card, trouble)}


def _slider(board: Past) -> Json:
    db, project_id = board.db, board.project_id
    latest, following = neighbours(db, project_id, board.position)
    event = None
    if latest:
        (recorded,) = log.read(db, after=latest - 1, until=latest)
        card = None if recorded.stream == project_id else board.card(recorded.stream)
        about = card and {"id": card.id, "number": card.number, "name": card.name}
        # An event's data may be a whole spec, and `history.events` has it.
        event = event_view(recorded) | {"card": about, "data": {}}
    slider = {
        "first": neighbours(db, project_id, 0)[1],
        "last": neighbours(db, project_id, log.head(db)[0])[0],
        "previous": latest and neighbours(db, project_id, latest - 1)[0],
        "next": following,
    }
    return {"event": event, "slider": slider}


def _needs(board: Past, trouble: Wait | None, now: int) -> Json:
    """Longest waiting first. What holds back a whole queue is named once, by a card at its head."""
    inquiry, needy = Inquiry(board, trouble, now), dict[str, Card]()
    for card in (*board.watched(), *board.queue_heads()):
        if need := need_of(inquiry, card):
            needy.setdefault(need.subject, card)
    cards = sorted(needy.values(), key=lambda card: (card.since, card.number))
    return {"count": len(cards), "cards": [inquiry.brief(card) for card in cards[:MOST_NEEDS_SHOWN]]}
