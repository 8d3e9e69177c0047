"""A card's change by file and line, as it landed or else as it was submitted. Every answer is bounded."""

from itertools import islice

from msgspec import structs

from events.errors import NotFound
from events.values import Part
from orchestrator.git.patches import FileChange, changed_files, lines_of
from orchestrator.git.places import Place, changes_of, places_of
from orchestrator.git.process import printable
from orchestrator.operations.listing import Count
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json

MOST_FILES_LISTED = 1000
MOST_FILES_OPENED = 40
MOST_LINES_OPENED = 2000
PAGE_LINES = 500


@shared
def files(call: Call, card: str) -> Json:
    """The first small files come with their lines. For the rest, `next` is the offset to ask `file` for."""
    changes, landed = _changes(call, card)
    repositories, added, removed = [], 0, 0
    opened, room = 0, MOST_LINES_OPENED
    for place, part in changes.items():
        found, views = changed_files(place.repository, part.parent, part.commit), []
        added += sum(change.added for change in found)
        removed += sum(change.removed for change in found)
        for change in found[:MOST_FILES_LISTED]:
            page: Json = {"lines": [], "next": None if change.binary or change.too_large else 0}
            fits = opened < MOST_FILES_OPENED and change.added + change.removed <= min(room, PAGE_LINES)
            if page["next"] is not None and fits:
                page = _page(place, part, change, 0)
                opened, room = opened + 1, room - len(page["lines"])
            views.append(_file_view(place, change) | page)
        where = {"name": place.name, "commit": part.commit, "parent": part.parent}
        repositories.append(where | {"file_count": len(found), "files": views})
    return {"landed": landed, "added": added, "removed": removed, "repositories": repositories}


@shared
def file(call: Call, card: str, repository: str, path: str, offset: Count = 0) -> Json:
    for place, part in _changes(call, card)[0].items():
        if place.name == repository:
            for change in changed_files(place.repository, part.parent, part.commit):
                if printable(change.path) == path:
                    return _page(place, part, change, offset)
    raise NotFound(f'the card does not change "{path}" in {repository}', "its work may have changed: reload")


def _changes(call: Call, card: str) -> tuple[dict[Place, Part], bool]:
    with call.engine.read() as board:
        found = find_card(board, card)
        places = places_of(board.project(found.project_id).config)
    return changes_of(places, found.work, found.landed), found.landed is not None


def _file_view(place: Place, change: FileChange) -> Json:
    path = printable(change.path)
    names = {"path": path, "old_path": change.old_path and printable(change.old_path)}
    return structs.asdict(change) | names | {"label": place.file(path)}


def _page(place: Place, part: Part, change: FileChange, offset: int) -> Json:
    end = offset + PAGE_LINES
    lines = list(islice(lines_of(place.repository, part.parent, part.commit, change), offset, end + 1))
    return {"lines": lines[:PAGE_LINES], "next": end if len(lines) > PAGE_LINES else None}
