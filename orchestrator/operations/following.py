"""Follows the log, whichever process writes to it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog

from events import log
from events.database import APPENDED
from events.errors import HelixError
from events.event import Recorded
from events.rows import PAGE
from orchestrator.operations.engine import Engine

RETRY_SECONDS = 0.5
STOP_SECONDS = 10

logger = structlog.get_logger()


@contextmanager
def following(
    engine: Engine, handle: Callable[[Sequence[Recorded]], None], after: int | None = None
) -> Iterator[None]:
    """A thread gives `handle` every event after a position (by default, the last), in order and once.

    If `handle` raises, it gets the same events again. The thread also moves `engine.live` on.
    """
    woken, stopped = threading.Event(), threading.Event()
    with engine.database.reading() as db:
        position = log.head(db)[0] if after is None else after

    def step() -> None:
        nonlocal position
        with engine.database.reading() as db:
            batch = list(log.read(db, after=position, limit=PAGE))
            # The last position falls only when a backup has been restored.
            reached = batch[-1].position if batch else min(position, log.head(db)[0])
        engine.live.position = max(engine.live.position, reached) if reached >= position else reached
        if batch:
            handle(batch)
        position = reached
        if len(batch) == PAGE:
            woken.set()

    def follow() -> None:
        last_error = ""
        while woken.wait() and not stopped.is_set():
            woken.clear()
            try:
                step()
                last_error = ""
            except Exception as error:
                if str(error) != last_error:
                    unexpected = not isinstance(error, HelixError)
                    logger.error("cannot follow the log yet", error=str(error), exc_info=unexpected)
                last_error = str(error)
                stopped.wait(RETRY_SECONDS)
                woken.set()
            if stopped.is_set():
                return

    thread = threading.Thread(target=follow, name="follower", daemon=True)
    thread.start()
    try:
        with engine.database.listening(APPENDED, lambda _: woken.set()):
            yield
    finally:
        stopped.set()
        woken.set()
        thread.join(STOP_SECONDS)
