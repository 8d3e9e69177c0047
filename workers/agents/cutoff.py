"""Ends an agent's process when a budget runs out under it."""

import time
from collections.abc import Callable
from typing import Protocol

from events.values import Usage
from workers.processes.watch import Ending, Watch

EVERY_SECONDS = 0.5
GRACE_SECONDS = 1.0
"""An agent's last answer is counted just before it exits, and a run that is paid for should not be lost."""
REST_FACTOR = 25
"""A count reads the CLI's whole session file, so a long one is read less often."""


class Allowance(Protocol):
    def dollars_left(self) -> float | None: ...

    def overrun(self, spent: Callable[[], Usage]) -> str:
        """Which budget is used up, if any. `spent` is called only where there is a budget."""


class BudgetWatch(Watch):
    def __init__(self, timeout_seconds: float, silence_seconds: float, overrun: Callable[[], str]) -> None:
        super().__init__(timeout_seconds, silence_seconds)
        self.cut_for = ""
        self._overrun = overrun
        self._warned = False
        self._due = EVERY_SECONDS

    def tick(self, elapsed: float) -> Ending | None:
        if (limit := super().tick(elapsed)) or self.awake_seconds < self._due:
            return limit
        began = time.thread_time()
        overrun = self._overrun()
        if overrun and self._warned:
            self.cut_for = overrun
            return Ending.STOPPED
        self._warned = bool(overrun)
        rest = max(EVERY_SECONDS, REST_FACTOR * (time.thread_time() - began))
        self._due = self.awake_seconds + (GRACE_SECONDS if overrun else rest)
        return None
