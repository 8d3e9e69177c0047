"""Which cards wait for which, in layers."""

from graphlib import TopologicalSorter

import sqlalchemy as sa

from events.values import Status
from orchestrator.domain.card import Card
from orchestrator.domain.status import COLUMNS, UNFINISHED, status_of
from orchestrator.operations.views import Json
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS, DEPENDENCIES

MOST_CARDS = 120


def graph_of(board: SqlBoard, project_id: str, *, finished: bool) -> Json:
    """Unfinished cards are taken first, oldest first, and then the latest of the others."""
    shown: dict[str, Card] = {}
    is_whole = True
    for card_id in _dependents(board, project_id, finished=finished):
        card = board.card(card_id)
        for each in (card, *map(board.card, card.depends_on[:MOST_CARDS])) if card.depends_on else ():
            if each.deleted or each.id in shown or not board.may_see_project(each.project_id):
                continue
            if not (is_whole := len(shown) < MOST_CARDS):
                break
            shown[each.id] = each
        if not is_whole:
            break
    needs = {card.id: [other for other in card.depends_on if other in shown] for card in shown.values()}
    depths: dict[str, int] = {}
    for card_id in TopologicalSorter(needs).static_order():
        depths[card_id] = max((depths[other] + 1 for other in needs[card_id]), default=0)
    cards = sorted(shown.values(), key=lambda card: card.number)
    return {
        "cards": [_node(card) | {"depth": depths[card.id], "depends_on": needs[card.id]} for card in cards],
        "whole": is_whole,
    }


def _dependents(board: SqlBoard, project_id: str, *, finished: bool) -> list[str]:
    c = CARDS.c
    linked = sa.select(c.id).where(c.project_id == project_id, c.id.in_(sa.select(DEPENDENCIES.c.card_id)))
    # Adding 0 keeps the planner on the statuses' index, and so away from the cards that are done.
    ids = list(board.db.scalars(linked.where(c.status.in_(UNFINISHED)).order_by(c.number + 0)))
    if finished:
        latest = linked.where(c.status == Status.DONE.value).order_by(c.number.desc()).limit(MOST_CARDS + 1)
        ids += board.db.scalars(latest)
    return ids


def _node(card: Card) -> Json:
    status = status_of(card)
    named = {"id": card.id, "project_id": card.project_id, "number": card.number, "name": card.name}
    return named | {"status": status, "column": COLUMNS[status], "archived": card.archived}
