"""Gives back the disk of the spare checkouts, once this host has nothing to do."""

from orchestrator.git.spares import MOST, spares
from workers.leases import Leases

EVERY_SECONDS = 5


class DiscardSpares:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._was_idle = False

    def __call__(self) -> float:
        # One look alone may fall between two runs.
        spares.discard(but=0 if self._was_idle and not self._leases else MOST)
        self._was_idle = not self._leases
        return EVERY_SECONDS
