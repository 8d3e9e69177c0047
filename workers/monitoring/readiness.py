"""Whether the service can do work now. Anyone may ask, so the answer holds no address and no error's text."""

import asyncio
import threading
import time
from collections.abc import Callable

from events import log
from events.errors import HelixError
from orchestrator.operations.engine import Engine

FRESH_SECONDS = 1
ANSWER_SECONDS = 3


class Readiness:
    def __init__(self, engine: Engine, has_redis: Callable[[], bool], stopping: threading.Event) -> None:
        self._engine, self._has_redis, self._stopping = engine, has_redis, stopping
        self._look: asyncio.Future[bool] | None = None
        self._looked_at = 0.0

    async def checks(self) -> dict[str, bool]:
        """One look at the database serves all who ask, so no flood or hung server uses up threads."""
        if self._look is None or (self._look.done() and time.monotonic() > self._looked_at + FRESH_SECONDS):
            self._looked_at = time.monotonic()
            self._look = asyncio.ensure_future(asyncio.to_thread(self._has_database))
        answered, _ = await asyncio.wait([self._look], timeout=ANSWER_SECONDS)
        return {
            "database": any(look.result() for look in answered),
            "redis": self._has_redis(),
            "running": not self._stopping.is_set(),
        }

    def _has_database(self) -> bool:
        database = self._engine.database
        try:
            with database.reading() as db:
                log.head(db)
        except HelixError:
            return False
        return database.write_error is None
