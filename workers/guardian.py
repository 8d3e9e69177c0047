"""Ends a host's agents when it dies or its lease runs out, so that none spends money with nobody watching."""

import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from workers.processes.tree import end_marked, is_marked

SERVICE_MARKER = "HELIX_SERVICE_ID"
"""On every process that a service starts but git. Its value is the same for every service of one home."""

GIT_MARKER = "HELIX_GIT"
GIT_WAIT_SECONDS = 30
GRACE_SECONDS = 1.5
LOOK_SECONDS = 0.25


def elapsed() -> float:
    """Seconds on a clock that all of a machine's processes share, and that runs on while it sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def end_leftovers(home_id: str) -> int:
    """Git is left to finish: killed in the middle of a landing, it would leave the user's checkout torn."""
    ended = end_marked(SERVICE_MARKER, home_id, GRACE_SECONDS)
    deadline = time.monotonic() + GIT_WAIT_SECONDS
    while _git_is_at_work(home_id) and time.monotonic() < deadline:
        time.sleep(0.02)
    return ended


def _git_is_at_work(home_id: str) -> bool:
    """By name too, since a daemon that git started, such as a signing agent, has the marker for good."""
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if is_marked(pid, GIT_MARKER, home_id) and psutil.Process(pid).name() == "git":
                return True
    return False


@contextmanager
def guarded(home_id: str, *, timed: bool = False) -> Iterator[Callable[[float], None]]:
    """It waits on a pipe that only our death closes. It is marked too, so the next service ends it.

    A `timed` one is told each new deadline, and acts when one passes, even if we are frozen. For the rest
    a shell does the waiting, which takes less memory.
    """
    command = [sys.executable, "-P", "-m", __name__, home_id]
    if not timed:
        command = ["/bin/sh", "-c", 'read -r _; exec "$@"', "helix-guardian", *command]

    def start() -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

    guardian = start()

    def extend(deadline: float) -> None:
        nonlocal guardian
        if guardian.poll() is not None:
            guardian = start()
        assert guardian.stdin
        with suppress(BrokenPipeError):
            guardian.stdin.write(f"{deadline}\n".encode())

    try:
        yield extend
    finally:
        with guardian:
            guardian.kill()


def _guard(home_id: str) -> None:
    deadline = math.inf
    while True:
        if select.select([0], [], [], LOOK_SECONDS)[0]:
            if not (told := os.read(0, 1 << 16)):
                break
            deadline = float(told.split()[-1])
        elif elapsed() > deadline:
            end_marked(SERVICE_MARKER, home_id, GRACE_SECONDS)
    end_marked(SERVICE_MARKER, home_id, GRACE_SECONDS)


if __name__ == "__main__":
    _guard(sys.argv[1])
