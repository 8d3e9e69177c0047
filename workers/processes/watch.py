"""Time limits that count only the time for which the service was awake."""

import math
from enum import Enum, auto

TICK_SECONDS = 0.1
LINGER_SECONDS = 5.0
# A longer gap between two ticks means that the host slept or the service was stopped.
_LONGEST_TICK_SECONDS = 0.5


class Ending(Enum):
    EXITED = auto()
    STOPPED = auto()
    TIMED_OUT = auto()
    SILENT = auto()
    LINGERED = auto()
    """It said that it had finished, and did not exit."""
    FLOODED = auto()


class Watch:
    def __init__(self, timeout_seconds: float, silence_seconds: float = math.inf) -> None:
        self.timeout_seconds = timeout_seconds
        self.silence_seconds = silence_seconds
        self.awake_seconds = 0.0
        self._progress_at = 0.0
        self._finished = False

    def note_progress(self, *, finished: bool = False) -> None:
        self._progress_at = self.awake_seconds
        self._finished = finished

    def tick(self, elapsed: float) -> Ending | None:
        self.awake_seconds += min(elapsed, _LONGEST_TICK_SECONDS)
        quiet = self.awake_seconds - self._progress_at
        overdue = self.awake_seconds >= self.timeout_seconds
        if self._finished:
            return Ending.LINGERED if overdue or quiet >= min(LINGER_SECONDS, self.silence_seconds) else None
        if overdue:
            return Ending.TIMED_OUT
        return Ending.SILENT if quiet >= self.silence_seconds else None
