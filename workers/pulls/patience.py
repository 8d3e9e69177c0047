"""Leaves a remote alone while its rate limit lasts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from events.errors import HelixError
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import first_line
from orchestrator.forges.interface import ForgeError


class Patience:
    def __init__(self, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._limits: dict[str, ForgeError] = {}

    @contextmanager
    def asking(self, remote: str) -> Iterator[None]:
        limit = self._limits.get(remote)
        if limit and limit.retry_at and self._clock() < limit.retry_at:
            raise limit.with_traceback(None)
        try:
            yield
        except ForgeError as error:
            self._limits[remote] = error
            raise


def fault(error: HelixError) -> str:
    until = error.retry_at if isinstance(error, ForgeError) else None
    then = f"tried again at {stamp(until)}" if until else error.hint or "it is tried again"
    return f"{first_line(error.message)} ({then})"
