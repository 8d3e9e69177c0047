"""The past, from the log alone: a board at a moment, what changed between two, and one card's life."""

from collections import Counter

from events import log
from events.errors import HelixError
from orchestrator.domain.board import fold
from orchestrator.domain.memory import MemoryBoard
from orchestrator.domain.times import stamp
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.timeline import timeline
from orchestrator.operations.transcripts import runs
from orchestrator.operations.views import Json, card_view, project_view
from orchestrator.projections.board import SqlBoard


class Past(MemoryBoard):
    """One project, folded up to a position."""

    def __init__(self, present: SqlBoard, project_id: str) -> None:
        super().__init__()
        self._db, self._project_id = present.db, project_id
        self.position = 0
        self.event_counts: Counter[str] = Counter()

    def advance(self, moment: Moment | None, *, count: bool = False) -> None:
        head, _ = log.head(self._db)
        until = moment.last_position(self._db) if moment else head
        if until > head:
            raise HelixError(f"the log ends at position {head}, before {until}")
        if until < self.position:
            raise HelixError("--from is later than --to")
        for page in log.facts(self._db, after=self.position, until=until, project_id=self._project_id):
            fold(self, page)
            if count:
                self.event_counts.update(fact[1] for fact in page)
        self.position = until

    def card_views(self) -> list[Json]:
        listed = (card for card in self.cards.values() if card.listed)
        return [card_view(self, card) for card in sorted(listed, key=lambda card: card.number)]

    def project_view(self) -> Json | None:
        return project_view(self.project(self._project_id)) if self.projects else None

    def moment_view(self) -> Json:
        last = next(log.read(self._db, after=self.position - 1, until=self.position), None)
        return {"position": self.position, "at": last and stamp(last.at)}


def _past(call: Call, board: SqlBoard, project: str | None, moment: Moment) -> Past:
    past = Past(board, find_project(board, project, call.folder).id)
    past.advance(moment)
    return past


@shared
def cards(call: Call, at: Moment, project: str | None = None) -> list[Json]:
    with call.engine.read() as board:
        return _past(call, board, project, at).card_views()


@shared
def board(call: Call, at: Moment, project: str | None = None) -> Json:
    with call.engine.read() as board:
        past = _past(call, board, project, at)
        return past.moment_view() | {"project": past.project_view(), "cards": past.card_views()}


@shared
def changes(call: Call, start: Moment, end: Moment | None = None, project: str | None = None) -> Json:
    with call.engine.read() as board:
        past = _past(call, board, project, start)
        first, project_before = past.moment_view(), past.project_view()
        before = {card["id"]: _state(card) for card in past.card_views()}
        past.advance(end, count=True)
        return {
            "from": first,
            "to": past.moment_view(),
            "events": past.event_counts.total(),
            "project": {"before": project_before, "after": past.project_view()},
            "cards": [
                {"id": card["id"], "number": card["task_number"], "name": card["name"]}
                | {
                    "before": before.get(card["id"]),
                    "after": _state(card),
                    "events": past.event_counts[card["id"]],
                }
                for card in past.card_views()
                if past.event_counts[card["id"]] or before.get(card["id"]) != _state(card)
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
