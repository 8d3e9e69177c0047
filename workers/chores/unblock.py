"""Looks again at what is in the way of each blocked landing. Looking records nothing."""

from events.cards import LandingBlocked
from orchestrator.git import landing
from orchestrator.git.places import Place, places_of
from orchestrator.git.process import GitError
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore

EVERY_SECONDS = 2
UNSEEN_OBSTACLE_MS = 10_000
"""After git itself refused a landing, it is tried no sooner than this."""


def unblock(engine: Engine) -> float:
    with engine.read() as board:
        cards = [
            (card, board.project(card.project_id).config) for card in queries.needing(board, Chore.BLOCKED)
        ]
    for card, config in cards:
        if not card.blocked or not config.repositories:
            continue
        if card.blocked.detail.startswith("git ") and engine.clock() < card.since + UNSEEN_OBSTACLE_MS:
            continue
        places = places_of(config, card.branching)
        place = next((place for place in places if place.name == card.blocked.repository), places[0])
        if _has_changed(place, card.blocked):
            runs.unblock(engine, card.id)
    return EVERY_SECONDS


def _has_changed(place: Place, blocked: LandingBlocked) -> bool:
    try:
        repository = place.repository
        if repository.tip(place.base) != blocked.parent:
            return True
        candidate = landing.Candidate(blocked.commit, blocked.parent)
        return landing.obstacle(repository, place.base, candidate) != blocked.detail
    except GitError:
        # The landing meets the same fault, and puts it on the card.
        return True
