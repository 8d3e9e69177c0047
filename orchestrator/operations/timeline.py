"""One card's life. It replays only the card's stream and its project's, so the log's size does not matter."""

import heapq
from collections import Counter
from itertools import groupby, zip_longest

from msgspec import Struct

from events import log
from events.cards import RunDispatched, RunEnded
from events.event import Recorded
from events.values import Stage, Status
from orchestrator.domain.board import fold
from orchestrator.domain.card import Card
from orchestrator.domain.memory import MemoryBoard
from orchestrator.domain.status import status_of
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Cause, Wait, wait_of
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, event_view, queue_reason
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.past import CONDITIONS

KINDS = ("queued", "working", "review", "held")
_KIND_OF = {"working": "working", "set-up": "working", "landing": "working", "review": "review"}
_IDLE = (Cause.FAILED, Cause.HELD, Cause.NOT_STARTED)


class _Step(Struct):
    """An event, and what the card did from then until the next."""

    recorded: Recorded
    status: Status
    wait: Wait | None
    doing: str
    ms: int = 0


def _steps(present: SqlBoard, card: Card, now: int) -> list[_Step]:
    """The project's events appear where they changed what the card waited for."""
    own = list(log.read(present.db, stream=card.id))
    around = log.read(present.db, stream=card.project_id, types=CONDITIONS)
    events = list(heapq.merge(own, around, key=lambda recorded: recorded.position))
    past = MemoryBoard()
    steps: list[_Step] = []
    wait: Wait | None = None
    for recorded, following in zip_longest(events, events[1:]):
        fold(past, [(recorded.position, recorded.stream, recorded.at, recorded.actor, recorded.event)])
        then = past.cards.get(card.id)
        if then is None or (then.done and recorded.stream != card.id):
            continue
        # The rest of the same transaction, such as another card taking the last slot, counts too.
        settled = log.position_at(present.db, recorded.at)
        settled = min(settled, following.position - 1) if following else settled
        project = past.project(card.project_id)
        project.full, project.landing_card = queries.congestion_at(present, project.id, settled)
        before, wait = wait, wait_of(then, project, lambda other: present.card(other).name)
        if recorded.stream != card.id and wait == before:
            continue
        if steps:
            steps[-1].ms = recorded.at - steps[-1].recorded.at
            if isinstance(recorded.event, RunDispatched):
                steps[-1].doing = f"waiting: {next(reversed(recorded.event.waited_ms), Cause.WORKER)}"
        steps.append(_Step(recorded, status_of(then), wait, _doing(then, wait)))
    steps[-1].ms = max(now - steps[-1].recorded.at, 0)
    return steps


def _doing(card: Card, wait: Wait | None) -> str:
    if card.done:
        return ""
    if card.run and card.run.worker:
        return "landing" if card.run.stage is Stage.LAND else "working" if card.run.launched_at else "set-up"
    if wait is None or wait.cause is Cause.GATE:
        return "review"
    return wait.cause.value if wait.cause in _IDLE else f"waiting: {wait.cause}"


def timeline(present: SqlBoard, card: Card, now: int) -> Json:
    entries, gap, spent = [], 0, Counter[str]()
    for step in _steps(present, card, now):
        state = {"status": step.status, "queue_reason": queue_reason(step.wait)}
        entries.append(event_view(step.recorded) | state | {"seconds_since_last": gap / 1000})
        spent[step.doing] += step.ms
        gap = step.ms
    return {"events": entries, "seconds": {kind: ms / 1000 for kind, ms in spent.items() if kind and ms}}


@shared
def attempts(call: Call, card: str) -> Json:
    """Each run, with the wait before it and the review after it. The last may be a wait with no run yet."""
    with call.engine.read() as board:
        steps = _steps(board, find_card(board, card), call.engine.clock())
    groups: list[list[_Step]] = [[]]
    has_ended = False
    for step in steps:
        event = step.recorded.event
        if has_ended and (
            isinstance(event, RunDispatched) or (step.ms and _kind(step) in ("queued", "held"))
        ):
            groups.append([])
            has_ended = False
        groups[-1].append(step)
        has_ended = has_ended or isinstance(event, RunEnded)
    views = [view for view in map(_attempt, groups) if view["run_id"] or view["spans"]]
    return {"totals": _seconds(steps), "attempts": views}


def _kind(step: _Step) -> str:
    if step.doing in _IDLE or step.doing == f"waiting: {Cause.ARCHIVED}":
        return "held"
    if step.doing == f"waiting: {Cause.PULL_REQUEST}":
        return "review"
    return _KIND_OF.get(step.doing, "queued" if step.doing else "")


def _seconds(steps: list[_Step]) -> dict[str, float]:
    return {kind: sum(step.ms for step in steps if _kind(step) == kind) / 1000 for kind in KINDS}


def _attempt(steps: list[_Step]) -> Json:
    view: Json = dict.fromkeys(("stage", "attempt", "agent", "run_id", "outcome"))
    for step in steps:
        match step.recorded.event:
            case RunDispatched(run_id, stage, attempt, agent):
                view |= {"stage": stage, "attempt": attempt, "agent": agent, "run_id": run_id}
            case RunEnded(outcome=outcome):
                view["outcome"] = outcome
    lasting = (step for step in steps if step.doing and step.ms)
    spans = [_span(list(alike)) for _, alike in groupby(lasting, key=lambda step: step.doing)]
    return view | {"seconds": _seconds(steps), "spans": spans}


def _span(steps: list[_Step]) -> Json:
    first, last = steps[0], steps[-1]
    return {
        "kind": _kind(first),
        "detail": first.doing.replace("_", " "),
        "from": stamp(first.recorded.at),
        "to": stamp(last.recorded.at + last.ms),
        "seconds": sum(step.ms for step in steps) / 1000,
    }
