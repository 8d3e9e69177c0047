"""Runs one git process that cannot prompt, hang, or be steered by the caller's environment."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from events.errors import HelixError

TIME_LIMIT_SECONDS = 600.0
GRACE_SECONDS = 2.0
MAX_COMPLAINT_CHARACTERS = 4000

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "i18n.commitEncoding=UTF-8",
    # By default git does not flush loose objects, and a power cut then leaves refs to empty files.
    "core.fsync=objects,reference",
)
# Every other GIT_ variable may redirect a command or change what it prints.
_INHERITED = (
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_VALUE_",
    "GIT_EXEC_PATH",
    "GIT_ALLOW_PROTOCOL",
    "GIT_LFS_",
    "GIT_SSH",
    "GIT_SSL_",
)
_PROMPT_ROUTES = frozenset({"DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS"})
_FIXED = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}


class GitError(HelixError):
    """Git refused or failed, or the repository is not in a state to do what was asked."""


@dataclass(frozen=True)
class Output:
    code: int
    data: bytes
    complaint: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The items of `-z` output. Bytes that are not UTF-8 survive a trip through `nul_joined`."""
        return os.fsdecode(self.data).split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    """Where git runs: a folder, with the options and variables that every command there gets."""

    folder: Path
    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)

    def __call__(
        self,
        *arguments: str,
        feed: bytes | Path | None = None,
        accept: Collection[int] = (0,),
        settings: Iterable[str] = (),
        variables: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
        seconds: float = TIME_LIMIT_SECONDS,
    ) -> Output:
        command = ["git", "-C", str(self.folder), *self.options]
        for setting in (*_SETTINGS, *settings):
            command += ("-c", setting)
        environment = {**_environment(), **self.variables, **(variables or {})}
        try:
            output = _run([*command, *arguments], environment, feed, into, seconds)
        except TimeoutError:
            raise GitError(f"git {arguments[0]} was stopped after {seconds:g} s") from None
        except (OSError, ValueError) as error:
            hint = "install git 2.38 or newer" if isinstance(error, FileNotFoundError) else None
            raise GitError(f"could not run git: {error}", hint) from error
        if output.code not in accept:
            raise GitError(f"git {arguments[0]} failed: {output.complaint or f'exit status {output.code}'}")
        return output


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def printable(name: str) -> str:
    """A name that can be stored and shown, with bytes that are not UTF-8 written as `\\xNN`."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _environment() -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.copy().items()
        if name not in _PROMPT_ROUTES and (not name.startswith("GIT_") or name.startswith(_INHERITED))
    }
    # A restarted service kills what carries its old id, but must let git finish.
    if service_id := environment.pop("HELIX_SERVICE_ID", None):
        environment["HELIX_GIT"] = service_id
    return environment | _FIXED


def _run(
    command: list[str],
    environment: dict[str, str],
    feed: bytes | Path | None,
    into: IO[bytes] | None,
    seconds: float,
) -> Output:
    # Files rather than pipes: if we are killed, git meets neither half an input nor SIGPIPE,
    # and a daemon that it leaves behind cannot keep us waiting.
    with ExitStack() as stack:
        stdout, stderr = (stack.enter_context(_buffer()) for _ in range(2))
        stdin = stack.enter_context(feed.open("rb") if isinstance(feed, Path) else _buffer())
        if isinstance(feed, bytes):
            stdin.write(feed)
            stdin.seek(0)
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=into or stdout,
            stderr=stderr,
            env=environment,
            start_new_session=True,
        )
        code = _wait(process, seconds)
        stdout.seek(0)
        stderr.seek(0)
        complaint = stderr.read().decode(errors="backslashreplace").strip()
        return Output(code, stdout.read(), complaint[-MAX_COMPLAINT_CHARACTERS:])


def _buffer() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("git"), "w+b")
    return tempfile.TemporaryFile()


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int:
    """`Popen.wait` with a timeout polls, which costs more than most git commands do."""
    ended, overdue = threading.Event(), threading.Event()

    def watch() -> None:
        if ended.wait(seconds):
            return
        overdue.set()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)  # lets git remove its lock files
            ended.wait(GRACE_SECONDS)
            os.killpg(process.pid, signal.SIGKILL)

    threading.Thread(target=watch, name="git-time-limit", daemon=True).start()
    code = process.wait()
    ended.set()
    if overdue.is_set() and code != 0:
        raise TimeoutError
    return code
