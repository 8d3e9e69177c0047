"""What `helix spectask open` records. It runs on the home's own machine, so these are the owner's alone."""

from pathlib import Path

from events.errors import Conflict
from events.event import Event
from events.takeovers import WorktreeDropped, WorktreeOpened
from orchestrator.domain import takeover
from orchestrator.git import remotes
from orchestrator.git.places import places_of
from orchestrator.home import Home
from orchestrator.operations.cards import settled_view
from orchestrator.operations.engine import NO_SERVICE
from orchestrator.operations.homes import need_the_services_home
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json


def note_of(home: Home, card_id: str) -> Path:
    """While it exists, the service watches the card's terminal, and hands the card back if there is none."""
    return home.root / "opened" / f"{card_id}.json"


@operation
def take(call: Call, card: str, opening_id: str) -> Json:
    """Returns once the card's run, if it had one, has ended."""
    need_the_services_home(call.engine, "worktrees")
    with call.engine.write() as transaction:
        found = find_card(transaction.board, card)
        if found.run and found.run.worker and call.engine.trouble() is NO_SERVICE:
            raise Conflict(
                f"the service died during a run of {found.id}, which has yet to be wound up",
                "start `helix serve`, then open the card",
            )
        project = transaction.board.project(found.project_id)
        transaction.record(found, takeover.open_card(found, project, opening_id), call.actor)
    return settled_view(call, found)


@operation
def catch_up(call: Call, card: str) -> None:
    """Fetches its bases. That is an operation so that it takes its turn with the service's landings."""
    with call.engine.read() as board:
        found = find_card(board, card)
        places = places_of(board.project(found.project_id).config, found.branching)
    for place in places:
        remotes.refresh(place)
        if place.remote and place.start:
            remotes.mirror(place, place.start)


@operation
def enter(call: Call, card: str, opening_id: str, branch: str, commits: tuple[str, ...]) -> None:
    _note(call, card, opening_id, WorktreeOpened(branch, commits))


@operation
def drop_worktree(call: Call, card: str, opening_id: str) -> None:
    _note(call, card, opening_id, WorktreeDropped())


@operation
def hand_back(call: Call, card: str, opening_id: str, left: takeover.Left) -> Json:
    """What follows is the doing of whoever opened the card, even if it is the service that reports it."""
    with call.engine.write() as transaction:
        found = transaction.board.card(card)
        actor = found.opened.by if found.opened else call.actor
        transaction.record(found, takeover.hand_back(found, opening_id, left), actor)
    return settled_view(call, found)


def _note(call: Call, card: str, opening_id: str, event: Event) -> None:
    with call.engine.write(pull=False) as transaction:
        found = find_card(transaction.board, card)
        if not found.opened or found.opened.id != opening_id or not found.begun:
            raise Conflict(f"{found.id} was reset while it was being opened", "open it again")
        transaction.record(found, [event], call.actor)
