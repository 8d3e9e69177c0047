"""From the text of a user's script to a command line that runs it."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def command_line(script: str) -> Iterator[list[str]]:
    """A script with a `#!` line runs as it is written. Any other stops at its first failing line."""
    if not script.lstrip().startswith("#!"):
        shell = shutil.which("bash") or "/bin/sh"
        yield [shell, "-e", "-c", _failing_on_and_lists(script, shell)]
        return
    script = script.lstrip()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="helix-script-") as file:
        file.write(script)
        file.flush()
        # Naming the interpreter also works where the temporary folder is mounted noexec.
        yield [*(script[2:].partition("\n")[0].strip().split(maxsplit=1) or ["/bin/sh"]), file.name]


def _failing_on_and_lists(script: str, shell: str) -> str:
    """`-e` alone carries on after `make && make test` fails at `make`, which would pass a broken build."""
    lines = script.split("\n")
    unchecked = False
    for index in range(1, len(lines)):
        unchecked = unchecked or "&&" in lines[index - 1]
        if unchecked and lines[index].strip() and _is_complete("\n".join(lines[:index]), shell):
            lines[index] = f"(exit $?); {lines[index]}"
            unchecked = False
    return "\n".join(lines)


def _is_complete(commands: str, shell: str) -> bool:
    """An open quote, block, here-document or continued line swallows the closing brace."""
    group = f"{{ :\n{commands}\n}}".encode()
    return subprocess.run([shell, "-n"], input=group, capture_output=True, env={}).returncode == 0
