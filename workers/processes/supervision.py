"""One child process and all that it starts, from the spawn until none of them lives."""

import os
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from workers.processes.pump import Pump, Sink
from workers.processes.tree import end_marked
from workers.processes.watch import TICK_SECONDS, Ending, Watch

# A run's marker would also take in its other trees, such as the start-up script's server.
TREE_MARKER = "HELIX_TREE_ID"
MAX_OUTPUT_BYTES = 1 << 30
SHUTDOWN_LAG_SECONDS = 1.0
_TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)


class CannotStart(Exception):
    """The program is missing or cannot be executed."""


class StopSignal:
    """Asks for whatever is supervised under it to end. Any thread may set it."""

    def __init__(self) -> None:
        self._set = False
        self._sleepers: set[threading.Event] = set()
        self._lock = threading.RLock()

    def set(self) -> None:
        with self._lock:
            self._set = True
            for sleeper in self._sleepers:
                sleeper.set()

    def is_set(self) -> bool:
        return self._set

    @contextmanager
    def waking(self, sleeper: threading.Event) -> Iterator[None]:
        with self._lock:
            self._sleepers.add(sleeper)
        try:
            yield
        finally:
            with self._lock:
                self._sleepers.discard(sleeper)


def _stop_follows(stop: StopSignal) -> bool:
    """A machine that shuts down signals every process at once, and the child may hear of it before we do."""
    stopped = threading.Event()
    with stop.waking(stopped):
        return stop.is_set() or stopped.wait(SHUTDOWN_LAG_SECONDS)


class Supervised:
    def __init__(self, process: subprocess.Popen[bytes], pump: Pump, changed: threading.Event) -> None:
        self.pid = process.pid
        self._process = process
        self._pump = pump
        self._changed = changed
        threading.Thread(target=self._await_exit, name="reaper", daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def wait(self, watch: Watch, stop: StopSignal) -> Ending:
        """Ends nothing: the tree lives until the `supervise` block is left."""
        last = time.monotonic()
        with stop.waking(self._changed):
            while True:
                self._changed.clear()
                now = time.monotonic()
                limit, last = watch.tick(now - last), now
                if self._pump.error:
                    raise self._pump.error
                if stop.is_set():
                    return Ending.STOPPED
                if self.exit_code is not None:
                    if self.exit_code in _TERMINATED and _stop_follows(stop):
                        return Ending.STOPPED
                    self._pump.catch_up()
                    return Ending.EXITED
                if self._pump.bytes_read > MAX_OUTPUT_BYTES:
                    return Ending.FLOODED
                if limit:
                    return limit
                self._changed.wait(TICK_SECONDS)

    def _await_exit(self) -> None:
        self._process.wait()
        self._changed.set()


@contextmanager
def supervise(
    argv: Sequence[str],
    *,
    cwd: Path,
    environment: Mapping[str, str],
    on_stdout: Sink,
    on_stderr: Sink | None = None,
    stdin: Path = Path(os.devnull),
) -> Iterator[Supervised]:
    """Starts a process in a session of its own. However the block is left, its whole tree is ended.

    Without `on_stderr`, both outputs go to `on_stdout`. What a sink raises is raised here.
    """
    marker = uuid.uuid4().hex
    marked = {**environment, "PWD": str(cwd), TREE_MARKER: marker}
    process = _spawn(argv, cwd, marked, stdin, subprocess.PIPE if on_stderr else subprocess.STDOUT)
    changed = threading.Event()
    with ExitStack() as stack:
        try:
            outputs = ((process.stdout, on_stdout), (process.stderr, on_stderr))
            sinks = {stack.enter_context(pipe).fileno(): sink for pipe, sink in outputs if pipe and sink}
            pump = Pump(sinks, changed.set)
            stack.callback(pump.close)
            yield Supervised(process, pump, changed)
        finally:
            # Once the leader is reaped and its session is empty, its id may pass to a stranger.
            reused = process.returncode is not None and psutil.pid_exists(process.pid)
            end_marked(TREE_MARKER, marker, session=None if reused else process.pid)
    if pump.error:
        raise pump.error


def describe(ending: Ending, exit_code: int | None, watch: Watch) -> str:
    """A predicate for a sentence whose subject is the process."""
    match ending:
        case Ending.EXITED if exit_code and exit_code < 0:
            names = {number.value: number.name for number in signal.Signals}
            return f"was killed by {names.get(-exit_code, f'signal {-exit_code}')}"
        case Ending.EXITED:
            return f"exited with {exit_code}"
        case Ending.STOPPED:
            return "was stopped"
        case Ending.TIMED_OUT:
            return f"took longer than {watch.timeout_seconds:g} s"
        case Ending.SILENT:
            return f"was silent for {watch.silence_seconds:g} s"
        case Ending.LINGERED:
            return "finished but did not exit"
        case Ending.FLOODED:
            return f"wrote more than {MAX_OUTPUT_BYTES >> 20} MiB of output"


def _spawn(
    argv: Sequence[str], cwd: Path, environment: Mapping[str, str], stdin: Path, stderr: int
) -> subprocess.Popen[bytes]:
    with stdin.open("rb") as source:
        try:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=environment,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            if error.filename != argv[0]:
                raise
            raise CannotStart(f"could not start `{argv[0]}`: {error.strerror}") from error
