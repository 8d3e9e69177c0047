"""A write that is owed, and is made in a moment on a thread of its own."""

import threading
from collections.abc import Callable

from events.database import StoreError

SOON_SECONDS = 0.05
RETRY_SECONDS = 1


class Later:
    """However often it is asked for meanwhile, the write is made once."""

    def __init__(self, write: Callable[[], None]) -> None:
        self._write = write
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._cancelled = False

    def ask(self, seconds: float = SOON_SECONDS) -> None:
        with self._lock:
            if self._timer is None and not self._cancelled:
                self._timer = threading.Timer(seconds, self._run)
                self._timer.daemon = True
                self._timer.start()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._timer:
                self._timer.cancel()

    def _run(self) -> None:
        with self._lock:
            self._timer = None
        try:
            self._write()
        except StoreError:
            self.ask(RETRY_SECONDS)
