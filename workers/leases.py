"""Which runs have a live worker.

Only one process can hold a home, and the kernel frees that lock when it dies. So a run's lease lasts exactly
as long as the thread that holds it. On one machine that is all, and there is no expiry for a sleeping laptop
or a slow disk to trip. In a fleet they all hang on their host's lease too, which must be extended.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workers.guardian import LOOK_SECONDS, elapsed
from workers.processes.supervision import StopSignal


class Leases:
    def __init__(self, tell_guardian: Callable[[float], None] = lambda _: None) -> None:
        self._tell_guardian = tell_guardian
        self._deadline = math.inf
        self._lapsed: set[str] = set()
        self._held: dict[str, StopSignal] = {}
        self._changed = threading.Condition()
        self.closed = False

    @contextmanager
    def hold(self, run_id: str) -> Iterator[StopSignal | None]:
        """Gives None if another thread has the run, or the host is stopping or has lost its lease."""
        with self._changed:
            refused = self.closed or run_id in self._held or elapsed() > self._deadline
            stop = None if refused else self._held.setdefault(run_id, StopSignal())
        try:
            yield stop
        finally:
            if stop:
                with self._changed:
                    del self._held[run_id]
                    self._lapsed.discard(run_id)
                    self._changed.notify_all()

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._held

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._held))

    def extend(self, deadline: float) -> None:
        # In this order, the guardian cannot have ended an agent whose run is not marked as lapsed.
        self._tell_guardian(deadline)
        self.watch()
        self._deadline = deadline

    def watch(self) -> float:
        """A chore: past the deadline, it stops every run."""
        with self._changed:
            if elapsed() > self._deadline:
                self._lapsed.update(self._held)
                for stop in self._held.values():
                    stop.set()
        return LOOK_SECONDS

    def has_lapsed(self, run_id: str) -> bool:
        self.watch()
        return run_id in self._lapsed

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
