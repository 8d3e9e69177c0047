"""Locks by name, which are forgotten once nobody holds or awaits them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from workers.jobs.context import Stopped
from workers.processes.supervision import StopSignal

_locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_guard = threading.Lock()


@contextmanager
def one_at_a_time(name: str, stop: StopSignal | None = None) -> Iterator[None]:
    with _guard:
        lock = _locks.setdefault(name, threading.Semaphore())
    while not lock.acquire(timeout=0.1):
        if stop and stop.is_set():
            raise Stopped
    try:
        yield
    finally:
        lock.release()
