"""Counters and histograms of what the log has recorded since the service started, on whichever host."""

from prometheus_client import CollectorRegistry, Counter, Histogram

from events import cards
from events.event import Recorded
from orchestrator.domain.card import Card, Run
from orchestrator.operations.progress import phase_view
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

_BRIEF = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)
_LONG = (1, 10, 30, 60, 120, 300, 600, 1200, 2700, 2 * 3600, 8 * 3600, 86_400, 7 * 86_400)


class Tallies:
    def __init__(self, board: SqlBoard) -> None:
        self.registry = registry = CollectorRegistry()
        self._runs: dict[str, Run] = {card.run.id: card.run for card in queries.with_runs(board) if card.run}

        def histogram(name: str, text: str, labels: list[str], buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"helix_{name}_seconds", text, labels, buckets=buckets, registry=registry)

        def counter(name: str, text: str, labels: list[str]) -> Counter:
            return Counter(f"helix_{name}", text, labels, registry=registry)

        self._handoff = histogram("handoff", "From a slot being given to a worker taking it.", [], _BRIEF)
        self._launch = histogram("launch", "From a slot being given to the agent's start.", [], _BRIEF)
        self._run = histogram("run", "From a slot being given to the run's end.", ["stage"], _LONG)
        self._phase = histogram("phase", "Where a landed card's time went.", ["phase", "part"], _LONG)
        self._ended = counter("runs_ended", "Runs that have ended.", ["stage", "agent", "outcome"])
        self._waited = counter("waited_seconds", "What runs had waited for.", ["reason"])
        self._landed = counter("cards_landed", "Cards that have landed.", [])

    def observe(self, board: SqlBoard, recorded: Recorded) -> None:
        def since(run: Run) -> float:
            return (recorded.at - run.dispatched_at) / 1000

        match recorded.event:
            case cards.RunDispatched(run_id, stage, attempt, agent, waited_ms):
                self._runs[run_id] = Run(run_id, stage, attempt, agent, recorded.position, recorded.at)
                for reason, milliseconds in waited_ms.items():
                    self._waited.labels(reason).inc(max(milliseconds, 0) / 1000)
            case cards.RunClaimed(run_id) if run := self._runs.get(run_id):
                self._handoff.observe(since(run))
            case cards.AgentLaunched(run_id) if run := self._runs.get(run_id):
                self._launch.observe(since(run))
            case cards.RunEnded(run_id, outcome) if run := self._runs.pop(run_id, None):
                self._run.labels(run.stage).observe(since(run))
                self._ended.labels(run.stage, run.agent, outcome).inc()
            case cards.CardLanded():
                self._observe_phases(board.card(recorded.stream), recorded.at)
                self._landed.inc()

    def _observe_phases(self, card: Card, now: int) -> None:
        for name, phase in (("spec", card.spec_phase), ("implementation", card.work_phase)):
            if phase.completed_at is not None and phase.attempts:
                view = phase_view(card, phase, now, now)
                for part in ("working", "review", "queued"):
                    self._phase.labels(name, part).observe(view[f"{part}_seconds"])
