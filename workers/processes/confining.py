"""Puts a script or a program in a sandbox, having seen that the sandbox starts."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from orchestrator.git import disk
from orchestrator.script import command_line
from workers.processes.bubblewrap import NAMESPACES_REMEDY, TEMPORARY, bubblewrap
from workers.processes.sandbox import CannotConfine, Sandbox
from workers.processes.seatbelt import SEATBELT_REMEDY, seatbelt

_TRIAL_SECONDS = 60


@contextmanager
def confined(
    script: str, sandbox: Sandbox | None, environment: Mapping[str, str]
) -> Iterator[tuple[list[str], Mapping[str, str]]]:
    """The command line, and its environment."""
    with ExitStack() as stack:
        prefix: list[str] = []
        if sandbox:
            prefix, environment = stack.enter_context(sandboxed(sandbox, environment))
        yield [*prefix, *stack.enter_context(command_line(script))], environment


@contextmanager
def sandboxed(sandbox: Sandbox, environment: Mapping[str, str]) -> Iterator[tuple[list[str], dict[str, str]]]:
    """What goes before a command, and its environment."""
    sandbox.scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="sandbox-", dir=sandbox.scratch))
    try:
        seen = temporary = folder / "tmp"
        temporary.mkdir()
        if sys.platform == "linux":
            prefix, seen, remedy = bubblewrap(sandbox, temporary, environment), TEMPORARY, NAMESPACES_REMEDY
        else:
            prefix, remedy = seatbelt(sandbox, temporary), SEATBELT_REMEDY
        if complaint := _trial(prefix, environment):
            raise CannotConfine(f"the sandbox does not start: {complaint}", remedy)
        variables = {name: str(seen / name.lower()) for name in sandbox.temporary_variables}
        yield prefix, {**environment, **sandbox.variables, **variables, "TMPDIR": str(seen)}
    finally:
        disk.erase(folder)


def _trial(prefix: list[str], environment: Mapping[str, str]) -> str:
    """A sandbox that fails exits as a failing command does, and the card would get the blame."""
    try:
        done = subprocess.run(
            [*prefix, "/bin/sh", "-c", ":"],
            cwd="/",
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TRIAL_SECONDS,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return ""
    return done.stderr.decode(errors="replace").strip() or f"it exited with {done.returncode}"
