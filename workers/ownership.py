"""The locks that make one service the only one for a home, and for its log."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from events.errors import HelixError
from orchestrator.home import TURNSTILE, Home, file_lock

COMMAND_WAIT_SECONDS = 120
GLANCE_SECONDS = 1
"""Whoever looks whether a service is up has its lock for a moment."""


@contextmanager
def owning(
    home: Home, database: Path | None, give_up: Callable[[], bool], *, temporary: bool
) -> Iterator[None]:
    """`helix serve` first takes a lock of its own, which tells a temporary service to leave."""
    running = HelixError(
        f"a service is already running for {home.root}", "stop it, or set another HELIX_HOME"
    )
    busy = HelixError(f"another helix command has held {home.root} for too long", "end it, then try again")
    with ExitStack() as stack:
        if temporary:
            stack.enter_context(_once_free(home, "temporary", give_up, 0, SystemExit(0)))
        else:
            stack.enter_context(_once_free(home, "service", give_up, GLANCE_SECONDS, running))
        # Commands that began while no service was up hold these shared, so we wait for them.
        for name in (TURNSTILE, "home"):
            stack.enter_context(_once_free(home, name, give_up, COMMAND_WAIT_SECONDS, busy))
        # Two homes may name one file, and each service would then take the other's runs for dead.
        if database and not stack.enter_context(
            file_lock(Path(f"{database.resolve()}.lock"), exclusive=True)
        ):
            raise HelixError(
                f"a service is already running for {database}", "stop it, or set another HELIX_DATABASE_URL"
            )
        yield


def owning_as_worker(home: Home, give_up: Callable[[], bool]) -> AbstractContextManager[None]:
    running = HelixError(f'worker "{home.root.name}" is already running here', "give this one another --name")
    return _once_free(home, "home", give_up, GLANCE_SECONDS, running)


@contextmanager
def _once_free(
    home: Home, name: str, give_up: Callable[[], bool], seconds: float, otherwise: BaseException
) -> Iterator[None]:
    with home.locked(name, exclusive=True, seconds=seconds, give_up=give_up) as held:
        if give_up():
            raise SystemExit(0)
        if not held:
            raise otherwise
        yield
