"""A project's cards, filtered, sorted and paged."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta, Struct

from events.errors import HelixError
from events.values import Status
from orchestrator.domain.card import Card
from orchestrator.domain.ids import user_id
from orchestrator.domain.status import COLUMNS, status_of
from orchestrator.operations.live_view import live_view
from orchestrator.operations.naming import nearest
from orchestrator.operations.registry import Call
from orchestrator.operations.views import Json, card_view, sandbox_state, with_dependencies
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import ARCHIVED

Count = Annotated[int, Meta(ge=0, le=2**31)]


class Filters(Struct, frozen=True):
    status: str = ""
    labels: tuple[str, ...] = ()
    assignee: str = ""
    include_archived: bool = False
    archived_only: bool = False
    with_depends_on: bool = False
    sort: Literal["number", "created", "updated"] = "number"
    """By number it is oldest first, and otherwise latest first."""
    limit: Count = 0
    offset: Count = 0


NO_FILTERS = Filters()


def _statuses_like(typed: str) -> str:
    if in_column := [status for status, column in COLUMNS.items() if column == typed.lower()]:
        return f"that column holds: {', '.join(in_column)}"
    return nearest(typed.lower(), list(Status)) or f"use one of: {', '.join(Status)}"


def listed(call: Call, board: SqlBoard, project_id: str, filters: Filters) -> Iterator[Json]:
    if filters.status and filters.status not in set(Status):
        raise HelixError(f'"{filters.status}" is not a status', _statuses_like(filters.status))
    shelves: list[str] = [] if filters.archived_only else [filters.status] if filters.status else list(Status)
    shelves += [ARCHIVED] if filters.archived_only or filters.include_archived else []
    assignee = call.user if filters.assignee == "me" else filters.assignee

    def is_wanted(card: Card) -> bool:
        if assignee and not (card.assignee and assignee in (card.assignee, user_id(card.assignee))):
            return False
        in_status = not filters.status or status_of(card) == filters.status
        return in_status and all(label in card.labels for label in filters.labels)

    trouble = call.engine.trouble()
    found = filter(is_wanted, queries.stream_cards(board, project_id, shelves, filters.sort))
    for card in islice(found, filters.offset, filters.offset + filters.limit if filters.limit else None):
        view = card_view(board, card, trouble) | live_view(call.engine, card)
        view["sandbox_state"] = sandbox_state(card, trouble)
        yield with_dependencies(board, card, view, trouble) if filters.with_depends_on else view
