"""Queries on the present. They change nothing."""

from msgspec import Raw, json

from events.errors import HelixError
from orchestrator.domain import commands
from orchestrator.domain.times import stamp
from orchestrator.git.places import changes_of, places_of
from orchestrator.operations.engine import NO_SERVICE
from orchestrator.operations.listing import NO_FILTERS, Filters, listed
from orchestrator.operations.live_view import live_view
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.progress import progress_view
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.tracking_view import tracking_view
from orchestrator.operations.views import Json, card_view, project_view

_LONG_TEXTS = (
    "description",
    "original_prompt",
    "requirements_spec",
    "technical_design",
    "implementation_plan",
)


@shared
def cards(call: Call, project: str | None = None, filters: Filters = NO_FILTERS) -> list[Raw]:
    """Each is encoded at once: a large board held as objects would keep the garbage collector busy."""
    with call.engine.read() as board:
        views = listed(call, board, find_project(board, project, call.folder).id, filters)
        return [Raw(json.encode(view)) for view in views]


@shared
def board(call: Call, project: str | None = None, filters: Filters = NO_FILTERS) -> Json:
    """For a terminal, which has no use for the long texts."""
    with call.engine.read() as board:
        found = find_project(board, project, call.folder)
        cards = list(listed(call, board, found.id, filters))
    for card in cards:
        for key in _LONG_TEXTS:
            del card[key]
    return {"project": project_view(found), "cards": cards, "now": stamp(call.engine.clock())}


@shared
def card(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
        view = card_view(board, found, call.engine.trouble()) | tracking_view(board, found)
        view |= live_view(call.engine, found)
        if found.depends_on:
            view["depends_on"] = [
                card_view(board, board.card(i), call.engine.trouble()) for i in found.depends_on
            ]
        if found.kept_refs:
            view["kept_refs"] = found.kept_refs
        root, places = call.engine.home.worktree(found.id), places_of(board.project(found.project_id).config)
        if found.holds_worktree and places and ((found.run and not found.host) or root.exists()):
            view["worktree"] = str(places[0].under(root))
        return view


@shared
def progress(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
    now = alive_at = max(call.engine.clock(), found.updated_at)
    if found.run and call.engine.trouble() is NO_SERVICE:
        alive_at = call.engine.home.last_alive(found.id, found.run.id)
    return progress_view(found, now, alive_at)


@shared
def diff(call: Call, card: str, stat: bool = False, binary: bool = False) -> bytes:
    """Bytes, since files need not be UTF-8. JSON carries them as base64."""
    with call.engine.read() as board:
        found = find_card(board, card)
        config = board.project(found.project_id).config
    if not found.work:
        hint = f"follow it with `helix logs -f {found.id}`" if found.run else None
        raise commands.WrongStatus(found, "it has no finished work to show yet", hint)
    if not config.repositories:
        raise HelixError(f'project "{config.name}" no longer has a repository')
    return b"".join(
        (f"{place.name}:\n".encode() if stat and place.subfolder else b"")
        + place.repository.diff(part.parent, part.commit, stat=stat, binary=binary, folder=place.subfolder)
        for place, part in changes_of(places_of(config), found.work, found.landed).items()
    )
