"""Keeps a laptop from going to sleep while runs are under way."""

import shutil
import subprocess
import sys

import structlog

from workers.leases import Leases

EVERY_SECONDS = 5
# Each holds off sleep for as long as `cat` runs, which is until we close its input, or die.
COMMAND = (
    ["caffeinate", "-i", "cat"]
    if sys.platform == "darwin"
    else ["systemd-inhibit", "--what=idle:sleep", "--who=Helix", "--why=Agents are at work", "cat"]
)

logger = structlog.get_logger()


class KeepAwake:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._holder: subprocess.Popen[bytes] | None = None
        self._possible = shutil.which(COMMAND[0]) is not None

    def __call__(self) -> float:
        if self._holder and (self._holder.poll() is not None or not self._leases):
            _, complaint = self._holder.communicate()
            if self._holder.returncode:
                self._possible = False
                logger.warning(
                    "cannot keep this machine awake", error=complaint.decode(errors="replace").strip()
                )
            self._holder = None
        if self._leases and self._possible and not self._holder:
            self._holder = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        return EVERY_SECONDS
