"""Gives back the disk of cards that are done or reset."""

import time
from concurrent.futures import ThreadPoolExecutor

import structlog

from events.errors import HelixError
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore
from workers.jobs.clearing import clear_worktree

EVERY_SECONDS = 5
RETRY_SECONDS = 600

logger = structlog.get_logger()


class Sweep:
    """It clears as many at once as there are workers to make them, or quick cards would pile up."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._width = max(engine.settings.workers, 1)
        self._failed: dict[str, float] = {}

    def __call__(self) -> float:
        now = time.monotonic()
        self._failed = {card_id: at for card_id, at in self._failed.items() if now < at + RETRY_SECONDS}
        with self._engine.read() as board:
            stale = queries.needing(board, Chore.CLEAR, limit=self._width + len(self._failed))
        due = [card.id for card in stale if card.id not in self._failed]
        with ThreadPoolExecutor(self._width, "sweep") as threads:
            list(threads.map(self._clear, due))
        return 0 if due else EVERY_SECONDS

    def _clear(self, card_id: str) -> None:
        try:
            clear_worktree(self._engine, card_id)
        except (HelixError, OSError) as error:
            self._failed[card_id] = time.monotonic()
            logger.warning("could not clear a worktree", card_id=card_id, error=str(error))
