"""Enqueues again, from the log, every run of this host whose job is gone."""

from orchestrator.domain.room import HERE
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.leases import Leases
from workers.pool import Pool

EVERY_SECONDS = 1


class Requeue:
    def __init__(self, engine: Engine, pool: Pool, leases: Leases, host: str = HERE) -> None:
        self._engine, self._pool, self._leases, self._host = engine, pool, leases, host
        self._seen: set[str] | None = None

    def __call__(self) -> float:
        with self._engine.read() as board:
            runs = [
                (card.id, card.run)
                for card in queries.with_runs(board, self._host)
                if card.run and not card.run.worker
            ]
        lost = bool(self._pool.error)
        waiting = self._pool.waiting() if runs or lost or self._seen is None else set()
        for card_id, run in runs:
            # A run that is new since the last pass is on its way to the queue, or from it to its worker.
            overdue = lost or self._seen is None or run.id in self._seen
            if overdue and run.id not in waiting and run.id not in self._leases:
                self._pool.enqueue(card_id, run.id, run.stage)
        self._seen = {run.id for _, run in runs}
        return EVERY_SECONDS
