"""The locks that make one service the only one for a home, and for its log."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from events.errors import HelixError
from orchestrator.home import TURNSTILE, Home, file_lock

COMMAND_WAIT_SECONDS = 120


@contextmanager
def owning(home: Home, database: Path, stopping: threading.Event) -> Iterator[None]:
    with ExitStack() as stack:
        if not stack.enter_context(home.locked("service", exclusive=True)):
            raise HelixError(
                f"a service is already running for {home.root}", "stop it, or set another HELIX_HOME"
            )
        # Two homes may name one database, and each service would then take the other's runs for dead.
        if not stack.enter_context(file_lock(Path(f"{database.resolve()}.lock"), exclusive=True)):
            raise HelixError(
                f"a service is already running for {database}", "stop it, or set another HELIX_DATABASE_URL"
            )
        for name in (TURNSTILE, "home"):
            stack.enter_context(_once_free(home, name, stopping))
        yield


@contextmanager
def _once_free(home: Home, name: str, stopping: threading.Event) -> Iterator[None]:
    """Commands that began while no service was up hold these locks shared, so we wait for them."""
    deadline = time.monotonic() + COMMAND_WAIT_SECONDS
    while time.monotonic() < deadline:
        with home.locked(name, exclusive=True) as held:
            if held:
                yield
                return
        if stopping.wait(0.01):
            raise SystemExit(0)
    raise HelixError(f"another helix command has held {home.root} for too long", "end it, then try again")
