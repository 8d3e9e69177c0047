"""Reading the log itself."""

import difflib

from msgspec import json

from events import log
from events.errors import HelixError
from events.event import TYPES
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, event_view

PAGE = 1000


@shared
def events(
    call: Call,
    project: str | None = None,
    card: str | None = None,
    types: tuple[str, ...] = (),
    since: Moment | None = None,
    until: Moment | None = None,
    as_lines: bool = False,
) -> Json:
    """A page of events. `position` is where to go on from, and `ended` says that `until` has passed.

    With `as_lines` the events are one text of JSON Lines, which the caller need not decode to print.
    """
    names = [_type_named(name) for name in types]
    with call.engine.read() as board:
        project_id = find_project(board, project, None).id if project else None
        found = find_card(board, card) if card else None
        if found and project_id and found.project_id != project_id:
            raise HelixError(f"card {found.label} is not in project {project}")
        after = since.position_before(board.db) if since else 0
        head, _ = log.head(board.db)
        last = min(until.last_position(board.db), head) if until else head
        stream = found.id if found else None
        page = list(
            log.read(
                board.db,
                after=after,
                until=last,
                project_id=project_id,
                stream=stream,
                types=names,
                limit=PAGE,
            )
        )
        seen = [recorded for recorded in page if board.may_see_project(recorded.project_id)]
    more = len(page) == PAGE
    ended = until and (until.at < call.engine.clock() if until.position is None else until.position <= head)
    views = [event_view(recorded) for recorded in seen]
    return {
        "events": b"\n".join(map(_line, views)).decode() if as_lines else views,
        "position": page[-1].position if more else max(last, after),
        "more": more,
        "ended": bool(ended),
    }


def _line(view: Json) -> bytes:
    return json.format(json.encode(view), indent=0)


def _type_named(name: str) -> str:
    known = {kind.lower(): kind for kind in TYPES}
    if found := known.get(name.lower().replace("_", "").replace("-", "")):
        return found
    near = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {known[near[0]]}?" if near else f"the types are: {', '.join(TYPES)}"
    raise HelixError(f'there is no event type "{name}"', hint)
