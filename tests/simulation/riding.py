"""Gives a simulated landing the riders that a real one would take."""

from msgspec.structs import replace

from events import cards as facts
from orchestrator.domain import batches
from orchestrator.domain.card import Lane
from orchestrator.operations import runs
from orchestrator.projections import queries


def with_riders(engine, card_id, ending):
    if not isinstance(ending.result, facts.CardLanded):
        return ending
    with engine.read() as board:
        card = board.card(card_id)
        waiting = queries.holders(board, card.project_id, Lane.LANDING)
        riders = batches.riders(board.project(card.project_id), card, waiting)
    rides = tuple(
        batches.Ride(rider.id, rider.work, facts.LandingPrepared(rider.id, "old")) for rider in riders
    )
    own = facts.LandingPrepared(ending.result.commit, ending.result.parent)
    if rides and runs.prepare_landing(engine, card_id, ending.ended.run_id, own, rides, None):
        return replace(ending, rides=rides)
    return ending
