"""File operations that hold up against a crash, and against whatever an agent left at a path."""

import errno
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from orchestrator.git.process import GitError, printable


@contextmanager
def as_git_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GitError(printable(f"could not read or write the repository's files: {error}")) from error


def is_folder(path: Path) -> bool:
    """A link to a folder is not one: following it could lead into the user's checkout."""
    return os.path.isdir(path) and not os.path.islink(path)


def read(path: Path) -> bytes:
    """The content of a regular file. Anything else, such as a link or a pipe, reads as empty."""
    try:
        return path.read_bytes() if stat.S_ISREG(path.lstat().st_mode) else b""
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return b""


def stamp(path: Path) -> str | None:
    """Changes when the file is written. None if it is gone."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return f"{found.st_size} {found.st_mtime_ns}"


def read_line(path: Path) -> str:
    return os.fsdecode(read(path)).removesuffix("\n")


def write(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Replaces whatever is at `path` in one step, without writing through a link."""
    draft = path.with_name(f"{path.name}.helix-draft")
    erase(draft)
    with draft.open("xb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if is_folder(path):
        erase(path)
    draft.replace(path)


@contextmanager
def drafting(path: Path) -> Iterator[IO[bytes]]:
    """For a file among the user's own. It appears whole or not at all, and only they can read it."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".helix-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
        flush_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


def ensure_line(path: Path, line: str) -> None:
    if read_line(path) != line:
        write(path, os.fsencode(line) + b"\n")


def flush_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def unlock(folder: Path) -> None:
    """Lets the owner read every file below `folder`, and empty every folder."""
    pending = [str(folder)]
    while pending:
        current = pending.pop()
        mode = os.lstat(current).st_mode
        needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR if stat.S_ISREG(mode) else 0
        if mode & needed != needed:
            os.chmod(current, mode | needed)
        if stat.S_ISDIR(mode):
            pending += (os.path.join(current, name) for name in os.listdir(current))


def erase(path: Path) -> None:
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        try:
            shutil.rmtree(path)
        except PermissionError:
            unlock(path)
            shutil.rmtree(path)
    except RecursionError:
        if subprocess.run(["rm", "-rf", "--", path], capture_output=True).returncode:
            raise OSError(errno.ENOTEMPTY, "it holds folders too deep to remove", str(path)) from None


def discard(path: Path) -> None:
    """For what does no harm if it stays."""
    with suppress(OSError):
        erase(path)
