"""Whether the service can do work now. Anyone may ask, so the answer holds no address and no error's text."""

import asyncio
import threading
import time
from collections.abc import Callable

import redis

from events import log
from events.errors import HelixError
from orchestrator.operations.engine import Engine
from workers.pool import connector

FRESH_SECONDS = 1
ANSWER_SECONDS = 3


class Readiness:
    def __init__(self, engine: Engine, pool_works: Callable[[], bool], stopping: threading.Event) -> None:
        self._engine, self._pool_works, self._stopping = engine, pool_works, stopping
        self._database, self._redis = _Probe(self._has_database), _Probe(self._has_redis)

    async def checks(self) -> dict[str, bool]:
        database, queue = await asyncio.gather(self._database.passes(), self._redis.passes())
        return {"database": database, "redis": queue, "running": not self._stopping.is_set()}

    def _has_database(self) -> bool:
        database = self._engine.database
        with database.reading() as db:
            log.head(db)
        return database.write_error is None

    def _has_redis(self) -> bool:
        """An idle pool does not notice that Redis has gone, and a Redis that is full still answers."""
        if url := self._engine.settings.redis_url:
            with connector(url)() as client:
                client.ping()
        return self._pool_works()


class _Probe:
    """One look serves all who ask, so no flood of requests or hung server uses up threads."""

    def __init__(self, check: Callable[[], bool]) -> None:
        self._check = check
        self._look: asyncio.Future[bool] | None = None
        self._looked_at = 0.0

    async def passes(self) -> bool:
        if self._look is None or (self._look.done() and time.monotonic() > self._looked_at + FRESH_SECONDS):
            self._looked_at = time.monotonic()
            self._look = asyncio.ensure_future(asyncio.to_thread(self._passes))
        answered, _ = await asyncio.wait([self._look], timeout=ANSWER_SECONDS)
        return any(look.result() for look in answered)

    def _passes(self) -> bool:
        try:
            return self._check()
        except (HelixError, redis.RedisError):
            return False
