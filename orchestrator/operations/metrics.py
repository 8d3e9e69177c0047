"""How work has flowed through a project. `helix metrics` and the web board's Flow page show the same."""

import os
import subprocess
import sys
import threading
from bisect import bisect_left
from typing import Annotated

from msgspec import Meta, json

from events import log
from events.errors import HelixError
from orchestrator.domain.card import Card, Lane
from orchestrator.domain.times import DAY_MS, stamp
from orchestrator.operations import spending
from orchestrator.operations.dependency_graph import graph_of
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.replaying import past_at
from orchestrator.operations.views import Json
from orchestrator.projections.past import Past, counts_over_time
from orchestrator.simulation.measures import Meter, reason_label

DEFAULT_DAYS = 30
MOST_BARS = 32
FLOW_SAMPLES = 120
MOST_LEAD_TIMES = 300
SIMULATION_SECONDS = 300
_STEP_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400, 28 * 86_400)
_SIMULATING = threading.Lock()


@shared
def flow(call: Call, project: str | None = None, since: Moment | None = None) -> Json:
    """Of the time from `since`, or else of the last 30 days, and never from before the project was made."""
    with call.engine.read() as present:
        board = past_at(call, present, project, None)
        found = board.project(board.project_id)
        now = max(call.engine.clock(), log.head(board.db)[1])
        start = max(_time_of(board, since) if since else now - DEFAULT_DAYS * DAY_MS, found.created_at)
        if start > now:
            raise HelixError("that time is still to come", 'give a time that has passed, such as "7d"')
        meter, finished = _finished(board, start)
        cumulative = _cumulative(board, start, now)
    figures = meter.figures(finished) if finished else None
    return {
        "project_id": found.id,
        "project": found.config.name,
        "from": stamp(start),
        "to": stamp(now),
        "cumulative_flow": cumulative,
        "lead_time": {
            "median_seconds": figures and figures.lead_median_seconds,
            "p90_seconds": figures and figures.lead_p90_seconds,
            "cards": [_lead_view(card) for card in finished[-MOST_LEAD_TIMES:]],
        },
        "throughput": _throughput(finished, start, now),
        "running_seconds": figures.running_seconds if figures else 0,
        "time_lost": [
            {"reason": reason, "label": reason_label(reason), "seconds": seconds}
            for reason, seconds in (figures.lost_seconds if figures else {}).items()
        ],
        "cost": _cost(call, found.id, start),
    }


def _time_of(board: Past, moment: Moment) -> int:
    return moment.at if moment.position is None else Past(board, board.project_id, moment.position).time or 0


def _finished(board: Past, start: int) -> tuple[Meter, list[Card]]:
    """The cards that count, in the order in which they finished."""
    meter, done = Meter(), {card.id: card for card in board.done_since(start)}
    if done:
        after = log.position_at(board.db, min(card.created_at for card in done.values()) - 1)
        runs = log.read(
            board.db, after=after, project_id=board.project_id, types=["RunDispatched", "RunEnded"]
        )
        for recorded in runs:
            if recorded.stream in done:
                meter.observe(recorded)
    return meter, sorted(filter(meter.counts, done.values()), key=lambda card: (card.done_at, card.number))


def _cumulative(board: Past, start: int, now: int) -> Json:
    times = sorted({start + (now - start) * index // FLOW_SAMPLES for index in range(FLOW_SAMPLES + 1)})
    positions = [log.position_at(board.db, at) for at in times]
    columns = counts_over_time(board.db, board.project_id, positions)
    return {"at": list(map(stamp, times)), "positions": positions, "columns": columns}


def _lead_view(card: Card) -> Json:
    done_at = card.done_at or 0
    named = {"id": card.id, "number": card.number, "name": card.name}
    return named | {"done_at": stamp(done_at), "seconds": (done_at - card.created_at) / 1000}


def _throughput(finished: list[Card], start: int, now: int) -> Json:
    fitting = (seconds for seconds in _STEP_SECONDS if now - start < seconds * 1000 * MOST_BARS)
    step = next(fitting, _STEP_SECONDS[-1]) * 1000
    times = [card.done_at or 0 for card in finished]
    return {
        "cards": len(finished),
        "cards_per_day": round(len(finished) * DAY_MS / max(now - start, 1), 3),
        "step_seconds": step // 1000,
        "steps": [
            {"at": stamp(at), "cards": bisect_left(times, at + step) - bisect_left(times, at)}
            for at in range(start - start % step, now + 1, step)
        ],
    }


def _cost(call: Call, project_id: str, start: int) -> Json:
    spent = spending.usage(call, "day", Moment(at=start), project_id)
    return {"days": spent["rows"], "total": spent["total"]}


@shared
def graph(call: Call, project: str | None = None, finished: bool = False) -> Json:
    """The cards that have dependencies, and those dependencies. `finished` adds the cards that are done."""
    with call.engine.read() as board:
        return graph_of(board, find_project(board, project, call.folder).id, finished=finished)


@shared
def simulate(
    call: Call,
    project: str | None = None,
    limits: dict[Lane, Annotated[int, Meta(ge=0, lt=10**9)]] | None = None,
    workers: Annotated[int, Meta(ge=1, lt=10**9)] | None = None,
) -> Json:
    """What `helix simulate --json` gives. It reads the whole log, so it has a process of its own."""
    with call.engine.read() as board:
        project_id = find_project(board, project, call.folder).id
    command = [sys.executable, "-P", "-c", "from orchestrator.cli.main import main; main()"]
    command += ["simulate", "--json", f"--project={project_id}"]
    command += [f"--wip={lane}={limit}" for lane, limit in (limits or {}).items()]
    command += [f"--workers={workers}"] if workers else []
    # The service may have been started from a shell that has HELIX_URL set for its client.
    environment = os.environ | {"HELIX_HOME": str(call.engine.home.root), "HELIX_URL": ""}
    if not _SIMULATING.acquire(timeout=10):
        raise HelixError("another simulation is still running", "try again when it has ended")
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SIMULATION_SECONDS,
        )
    except subprocess.TimeoutExpired:
        hint = "`helix simulate` has no time limit"
        raise HelixError(f"the simulation was stopped after {SIMULATION_SECONDS} s", hint) from None
    finally:
        _SIMULATING.release()
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("error: ")[-500:]
        raise HelixError(f"the simulation failed: {said or f'exit status {done.returncode}'}")
    result: Json = json.decode(done.stdout)
    sides = filter(None, (result[side]["figures"] for side in ("recorded", "simulated")))
    reasons = (reason for figures in sides for reason in figures["lost_seconds"])
    return result | {"labels": {reason: reason_label(reason) for reason in reasons}}
