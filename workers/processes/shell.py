"""The user's own commands: `verify`, `startup.install` and `startup.script`."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct

from workers.processes.confining import confined
from workers.processes.sandbox import Sandbox
from workers.processes.supervision import CannotStart, StopSignal, describe, supervise
from workers.processes.text import Tail
from workers.processes.watch import Ending, Watch

TAIL_CHARACTERS = 8000


class ShellResult(Struct, frozen=True):
    ok: bool
    stopped: bool
    summary: str
    tail: str


def run_shell(
    command: str,
    *,
    cwd: Path,
    environment: Mapping[str, str],
    log: Path,
    timeout_seconds: float,
    stop: StopSignal,
    sandbox: Sandbox | None = None,
) -> ShellResult:
    """Runs a script to its end, appending its output to `log`, and ends whatever it left running."""
    with _started(command, cwd, environment, log, Watch(timeout_seconds), stop, sandbox) as (_, result):
        return result


@contextmanager
def background_shell(
    command: str,
    *,
    cwd: Path,
    environment: Mapping[str, str],
    log: Path,
    wait_seconds: float,
    stop: StopSignal,
    sandbox: Sandbox | None = None,
) -> Iterator[ShellResult | None]:
    """Yields once the script has exited, or None while it runs. Its processes live until the block ends."""
    with _started(command, cwd, environment, log, Watch(wait_seconds), stop, sandbox) as (ending, result):
        yield result if ending is Ending.EXITED else None


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@contextmanager
def _started(
    command: str,
    cwd: Path,
    environment: Mapping[str, str],
    log: Path,
    watch: Watch,
    stop: StopSignal,
    sandbox: Sandbox | None,
) -> Iterator[tuple[Ending, ShellResult]]:
    if stop.is_set():
        yield Ending.STOPPED, ShellResult(False, True, describe(Ending.STOPPED, None, watch), "")
        return
    tail = Tail(TAIL_CHARACTERS)
    with log.open("a", encoding="utf-8") as file, ExitStack() as stack:
        argv, environment = stack.enter_context(confined(command, sandbox, environment))

        def record(chunk: bytes) -> None:
            file.write(tail.add(chunk))
            file.flush()

        try:
            process = stack.enter_context(supervise(argv, cwd=cwd, environment=environment, on_stdout=record))
        except CannotStart as error:
            ending, ok, summary = Ending.EXITED, False, str(error)
        else:
            ending = process.wait(watch, stop)
            ok = ending is Ending.EXITED and process.exit_code == 0
            summary = describe(ending, process.exit_code, watch)
        yield ending, ShellResult(ok, ending is Ending.STOPPED, summary, tail.text)
