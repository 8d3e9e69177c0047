"""What finished runs have spent, added up from the log."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from events import log
from events.cards import RunDispatched, RunEnded
from events.values import Usage
from orchestrator.domain.times import stamp
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_projects
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, usage_view
from orchestrator.projections.board import SqlBoard

Grouping = Literal["card", "stage", "agent", "day"]


class _Tally(Struct):
    runs: int = 0
    usage: Usage = Usage()
    unpriced_tokens: int = 0
    unpriced_runs: int = 0

    def add(self, usage: Usage) -> None:
        self.runs += 1
        self.usage += usage
        self.unpriced_tokens += usage.tokens if usage.cost_usd is None else 0
        self.unpriced_runs += usage.cost_usd is None

    def view(self) -> Json:
        unpriced = {"unpriced_tokens": self.unpriced_tokens, "unpriced_runs": self.unpriced_runs}
        return {"runs": self.runs, **usage_view(self.usage), **unpriced}


@shared
def usage(call: Call, by: Grouping = "card", since: Moment | None = None, project: str | None = None) -> Json:
    """Days come in their order, and all else dearest first."""
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    total = _Tally()
    with call.engine.read() as board:
        after = since.position_before(board.db) if since else 0
        for found in find_projects(board, project, call.folder):
            for keys, spent in _runs(board, found.id, after):
                tallies[keys[by]].add(spent)
                total.add(spent)
        rows = [name | tallies[name[by]].view() for name in _named(board, by, sorted(tallies))]
    if by != "day":
        rows.sort(key=lambda row: (-(row["cost_usd"] or 0), -row["input_tokens"] - row["output_tokens"]))
    return {"by": by, "rows": rows, "total": total.view()}


def _named(board: SqlBoard, by: Grouping, keys: list[str]) -> list[Json]:
    if by != "card":
        return [{by: key} for key in keys]
    return [{by: card.id, "number": card.number, "name": card.name} for card in board.cards(keys)]


def _runs(board: SqlBoard, project_id: str, after: int) -> Iterator[tuple[dict[Grouping, str], Usage]]:
    begun: dict[str, RunDispatched] = {}
    for recorded in log.read(
        board.db, after=after, project_id=project_id, types=["RunDispatched", "RunEnded"]
    ):
        match recorded.event:
            case RunDispatched() as dispatched:
                begun[recorded.stream] = dispatched
            case RunEnded(agent_ms=ms, usage=spent) if ms or spent != Usage():
                run = begun.get(recorded.stream) or _begun_by(board, recorded.stream, after)
                day = stamp(recorded.at).partition("T")[0]
                yield {"card": recorded.stream, "stage": run.stage, "agent": run.agent, "day": day}, spent


def _begun_by(board: SqlBoard, card_id: str, position: int) -> RunDispatched:
    *_, last = log.read(board.db, stream=card_id, until=position, types=["RunDispatched"])
    assert isinstance(last.event, RunDispatched)
    return last.event
