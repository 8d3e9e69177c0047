"""Runs one chore on a thread of its own."""

import threading
from collections.abc import Callable

import structlog

from events.errors import HelixError

RETRY_SECONDS = 2
STOP_SECONDS = 10

logger = structlog.get_logger()


class Chore:
    """`work` does one pass, and gives the seconds until the next. A nudge brings that forward."""

    def __init__(self, name: str, work: Callable[[], float]) -> None:
        self._work = work
        self._nudged = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._loop, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self) -> None:
        self._stopped = True
        self.nudge()
        if self._thread.is_alive():
            self._thread.join(STOP_SECONDS)

    def _loop(self) -> None:
        last_error = ""
        while True:
            self._nudged.clear()
            if self._stopped:
                return
            try:
                seconds, last_error = self._work(), ""
            except Exception as error:
                if str(error) != last_error:
                    unexpected = not isinstance(error, HelixError | OSError)
                    logger.error(
                        "chore failed", chore=self._thread.name, error=str(error), exc_info=unexpected
                    )
                seconds, last_error = RETRY_SECONDS, str(error)
            self._nudged.wait(seconds)
