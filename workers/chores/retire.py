"""Ends a temporary service: after the last autopilot run, or at once when `helix serve` wants the home."""

import threading

from events.cards import RunEnded
from events.values import Outcome
from orchestrator.domain.runs import Ending
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore

EVERY_SECONDS = 0.05
SWEEP_PASSES = 100
"""It waits this many passes for finished worktrees to be cleared, since one may be impossible to clear."""


class Retire:
    def __init__(self, engine: Engine, stopping: threading.Event) -> None:
        self._engine, self._stopping = engine, stopping
        self._idle_passes = 0

    def __call__(self) -> float:
        home = self._engine.home
        self._idle_passes = 0 if home.has_pilots() else self._idle_passes + 1
        if home.is_wanted_by_a_service() or (self._idle_passes and self._has_tidied_up()):
            self._stopping.set()
        return EVERY_SECONDS

    def _has_tidied_up(self) -> bool:
        with self._engine.read() as board:
            if queries.piloted(board) or queries.with_runs(board):
                return False
            return self._idle_passes > SWEEP_PASSES or not queries.needing(board, Chore.CLEAR, limit=1)


def call_off_other_runs(engine: Engine) -> None:
    """What an earlier service dispatched is not a temporary one's to pay for."""
    with engine.read() as board:
        waiting = [card for card in queries.with_runs(board) if not card.grip]
    for card in waiting:
        if card.run and not card.run.worker:
            ended = RunEnded(card.run.id, Outcome.INTERRUPTED, "Its service stopped before the run began")
            runs.finish(engine, card.id, Ending(ended))
