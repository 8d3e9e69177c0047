"""Gives back the disk of cards that are done or reset."""

import time

import structlog

from events.errors import HelixError
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore
from workers.jobs.clearing import clear_worktree

EVERY_SECONDS = 5
RETRY_SECONDS = 600
BATCH = 8

logger = structlog.get_logger()


class Sweep:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._failed: dict[str, float] = {}

    def __call__(self) -> float:
        now = time.monotonic()
        self._failed = {card_id: at for card_id, at in self._failed.items() if now < at + RETRY_SECONDS}
        with self._engine.read() as board:
            stale = queries.needing(board, Chore.CLEAR, limit=BATCH + len(self._failed))
        due = [card.id for card in stale if card.id not in self._failed]
        for card_id in due:
            try:
                clear_worktree(self._engine, card_id)
            except (HelixError, OSError) as error:
                self._failed[card_id] = now
                logger.warning("could not clear a worktree", card_id=card_id, error=str(error))
        return 0 if due else EVERY_SECONDS
