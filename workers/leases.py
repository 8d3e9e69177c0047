"""Which runs have a live worker.

Only one service can hold a home, and the kernel frees that lock when it dies. So a lease lasts exactly as
long as the thread that holds it: there is no expiry for a sleeping laptop or a slow disk to trip.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from workers.processes.supervision import StopSignal


class Leases:
    def __init__(self) -> None:
        self._held: dict[str, StopSignal] = {}
        self._changed = threading.Condition()
        self.closed = False

    @contextmanager
    def hold(self, run_id: str) -> Iterator[StopSignal | None]:
        """Gives None if another thread has the run, or the service is stopping."""
        with self._changed:
            stop = (
                None if self.closed or run_id in self._held else self._held.setdefault(run_id, StopSignal())
            )
        try:
            yield stop
        finally:
            if stop:
                with self._changed:
                    del self._held[run_id]
                    self._changed.notify_all()

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._held

    def __len__(self) -> int:
        return len(self._held)

    def stop(self, run_id: str) -> None:
        if stop := self._held.get(run_id):
            stop.set()

    def close(self, seconds: float) -> bool:
        """Stops every run, and gives whether they all ended in time."""
        with self._changed:
            self.closed = True
            for stop in self._held.values():
                stop.set()
            return self._changed.wait_for(lambda: not self._held, seconds)
