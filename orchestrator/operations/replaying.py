"""The past: a board at a moment, what changed between two, and one card's life."""

from events.errors import HelixError
from orchestrator.domain.times import stamp
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.timeline import timeline
from orchestrator.operations.transcripts import runs
from orchestrator.operations.views import Json, card_view, project_view
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.past import Past, events_by_stream


def past_at(call: Call, present: SqlBoard, project: str | None, moment: Moment | None) -> Past:
    found = find_project(present, project, call.folder)
    return Past(present, found.id, moment.last_position(present.db) if moment else None)


def project_then(past: Past) -> Json | None:
    return project_view(past.project(past.project_id)) if past.exists else None


def _card_views(past: Past) -> list[Json]:
    return [card_view(past, card) for card in past.listed()]


def _moment_view(past: Past) -> Json:
    at = past.time
    return {"position": past.position, "at": None if at is None else stamp(at)}


@shared
def cards(call: Call, at: Moment, project: str | None = None) -> list[Json]:
    with call.engine.read() as board:
        return _card_views(past_at(call, board, project, at))


@shared
def board(call: Call, at: Moment, project: str | None = None) -> Json:
    with call.engine.read() as board:
        past = past_at(call, board, project, at)
        return _moment_view(past) | {"project": project_then(past), "cards": _card_views(past)}


@shared
def changes(call: Call, start: Moment, end: Moment | None = None, project: str | None = None) -> Json:
    with call.engine.read() as board:
        first, last = (past_at(call, board, project, moment) for moment in (start, end))
        if last.position < first.position:
            raise HelixError("--from is later than --to")
        before = {card["id"]: _state(card) for card in _card_views(first)}
        counts = events_by_stream(board.db, first.project_id, first.position, last.position)
        return {
            "from": _moment_view(first),
            "to": _moment_view(last),
            "events": counts.total(),
            "project": {"before": project_then(first), "after": project_then(last)},
            "cards": [
                {"id": card["id"], "number": card["task_number"], "name": card["name"]}
                | {"before": before.get(card["id"]), "after": _state(card), "events": counts[card["id"]]}
                for card in _card_views(last)
                if counts[card["id"]] or before.get(card["id"]) != _state(card)
            ],
        }


def _state(card: Json) -> Json:
    return {"status": card["status"], "queue_reason": card.get("queue_reason")}


@shared
def life(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
        story = timeline(board, found, call.engine.clock())
    return {
        "id": found.id,
        "number": found.number,
        "name": found.name,
        **story,
        "runs": runs(call, found.id)["runs"],
    }
