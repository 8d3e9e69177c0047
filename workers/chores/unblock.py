"""Looks again at what is in the way of each blocked landing. Looking records nothing."""

from events.cards import LandingBlocked, RedBase
from events.errors import HelixError
from orchestrator.domain.project import Project
from orchestrator.git import landing, remotes
from orchestrator.git.places import Place, places_of, tips_of
from orchestrator.git.process import GitError
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore

EVERY_SECONDS = 2
UNSEEN_OBSTACLE_MS = 10_000
"""After git itself refused a landing, it is tried no sooner than this."""
REFRESH_MS = 60_000
"""How often a red base is fetched, to see if someone has mended it on its remote."""

_refreshed_at: dict[Place, int] = {}


def unblock(engine: Engine) -> float:
    with engine.read() as board:
        cards = [(card, board.project(card.project_id)) for card in queries.needing(board, Chore.BLOCKED)]
    for card, project in cards:
        config = project.config
        if not card.blocked or not config.repositories:
            continue
        if card.blocked.detail.startswith("git ") and engine.clock() < card.since + UNSEEN_OBSTACLE_MS:
            continue
        places = places_of(config, card.branching)
        place = next((place for place in places if place.name == card.blocked.repository), places[0])
        red = card.blocked.red
        if _may_be_mended(engine, project, places, red) if red else _has_changed(place, card.blocked):
            runs.unblock(engine, card.id)
    return EVERY_SECONDS


def _may_be_mended(engine: Engine, project: Project, places: list[Place], red: RedBase) -> bool:
    if project.updated_at != red.settings_stamp:
        return True
    try:
        for place in places:
            if engine.clock() >= _refreshed_at.get(place, 0) + REFRESH_MS:
                _refreshed_at[place] = engine.clock()
                remotes.refresh(place)
        return tips_of(places) != red.tips
    except HelixError:
        # The landing meets the same fault, and puts it on the card.
        return True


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
