"""Ends a service's agents when the service dies, so that none spends money with nobody watching."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from workers.processes.tree import end_marked

SERVICE_MARKER = "HELIX_SERVICE_ID"
"""On every process that a service starts but git. Its value is the same for every service of one home."""

GIT_MARKER = "HELIX_GIT"
GIT_WAIT_SECONDS = 30
GRACE_SECONDS = 1.5


def end_leftovers(home_id: str) -> int:
    """Git is left to finish: killed in the middle of a landing, it would leave the user's checkout torn."""
    ended = end_marked(SERVICE_MARKER, home_id, GRACE_SECONDS)
    deadline = time.monotonic() + GIT_WAIT_SECONDS
    while _git_is_at_work(home_id) and time.monotonic() < deadline:
        time.sleep(0.02)
    return ended


def _git_is_at_work(home_id: str) -> bool:
    """By name too, since a daemon that git started, such as a signing agent, has the marker for good."""
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == "git" and process.environ().get(GIT_MARKER) == home_id:
                return True
    return False


@contextmanager
def guarded(home_id: str) -> Iterator[None]:
    """A shell waits on a pipe that only our death closes. It is marked too, so the next service ends it."""
    command = [
        "/bin/sh",
        "-c",
        'read -r _; exec "$@"',
        "helix-guardian",
        sys.executable,
        "-P",
        "-m",
        __name__,
        home_id,
    ]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guardian:
        try:
            yield
        finally:
            guardian.kill()


if __name__ == "__main__":
    end_marked(SERVICE_MARKER, sys.argv[1], GRACE_SECONDS)
