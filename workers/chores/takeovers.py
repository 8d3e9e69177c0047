"""Hands back a card whose `helix spectask open` was killed."""

from orchestrator.domain.actors import SERVICE
from orchestrator.operations import takeovers
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from workers.takeover.seat import Seat, occupied_cards
from workers.takeover.visit import Visit

EVERY_SECONDS = 2


def watch_takeovers(engine: Engine) -> float:
    for card_id in occupied_cards(engine.home):
        seat = Seat(engine.home, card_id)
        with seat.held() as abandoned:
            if abandoned:
                _wind_up(engine, seat, card_id)
    return EVERY_SECONDS


def _wind_up(engine: Engine, seat: Seat, card_id: str) -> None:
    if occupant := seat.occupant():
        occupant.end_processes()
    with engine.read() as board:
        opening = board.card(card_id).opened if board.has_card(card_id) else None
    if opening:
        visit = Visit(engine, card_id)
        left = visit.left(abandoned=True)
        takeovers.hand_back(Call(engine, SERVICE), card_id, opening.id, left)
        visit.tidy_up(left)
    seat.vacate()
