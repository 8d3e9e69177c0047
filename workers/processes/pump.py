"""Carries a process's output from its pipes to whoever wants it."""

import os
import selectors
import threading
from collections.abc import Callable, Mapping

Sink = Callable[[bytes], object]

_CHUNK_BYTES = 1 << 16
# Enough to empty the largest pipe, and still an end when some process never stops writing.
_CATCH_UP_CHUNKS = 32


class Pump:
    """Calls the sinks one at a time. Once one has failed, output is dropped, so that no writer blocks."""

    def __init__(self, sinks: Mapping[int, Sink], on_error: Callable[[], None]) -> None:
        self.error: Exception | None = None
        self.bytes_read = 0
        self._sinks = sinks
        self._on_error = on_error
        self._lock = threading.Lock()
        for pipe in sinks:
            os.set_blocking(pipe, False)
        self._closed, self._close = os.pipe()
        self._thread = threading.Thread(target=self._run, name="pump", daemon=True)
        self._thread.start()

    def catch_up(self) -> None:
        """Delivers what has been written so far, without waiting for the pipes to close."""
        for pipe in self._sinks:
            for _ in range(_CATCH_UP_CHUNKS):
                if not self._carry(pipe):
                    break

    def close(self) -> None:
        os.write(self._close, b".")
        self._thread.join()
        os.close(self._close)
        os.close(self._closed)
        self.catch_up()

    def _run(self) -> None:
        with selectors.PollSelector() as selector:
            for pipe in (*self._sinks, self._closed):
                selector.register(pipe, selectors.EVENT_READ)
            while True:
                for key, _ in selector.select():
                    if key.fd == self._closed:
                        return
                    if self._carry(key.fd) == b"":
                        selector.unregister(key.fd)

    def _carry(self, pipe: int) -> bytes | None:
        with self._lock:
            try:
                chunk = os.read(pipe, _CHUNK_BYTES)
            except BlockingIOError:
                return None
            self.bytes_read += len(chunk)
            if chunk and self.error is None:
                try:
                    self._sinks[pipe](chunk)
                except Exception as error:
                    self.error = error
                    self._on_error()
            return chunk
