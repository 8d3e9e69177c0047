"""Hands the untouched files of a removed checkout to the next card, whose checkout then writes only the rest.

A file stays only if it is tracked and its change time is from before anyone but git had the folder. The
kernel sets that time on any write, link, rename or change of mode, and no program can set it back.
"""

import os
import posixpath
import shutil
import stat
import tempfile
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.git import disk
from orchestrator.git.index import Index
from orchestrator.git.process import GitError
from orchestrator.git.record import Filled, folders_above
from orchestrator.git.repository import Repository

MOST = 4
SMALLEST_INDEX_BYTES = 32_000
"""About 400 files. Fewer are written as quickly as they are looked over."""


@dataclass(frozen=True)
class _Spare:
    repository: Repository
    folder: Path
    """Holds `files` and their `index`."""
    commit: str


class Spares:
    """They are known to one process only, so none is trusted after a crash."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._kept: list[_Spare] = []
        self._left_over: list[Path] = []
        self._lock = threading.Lock()

    def keep_in(self, folder: Path | None) -> None:
        """None ends the keeping. Deleting takes a while, and is left to `discard`."""
        self._folder = folder
        self._left_over = list(folder.glob("*")) if folder else self._left_over

    def discard(self, but: int = 0) -> None:
        """The oldest go first."""
        with self._lock:
            surplus = max(len(self._kept) - but, 0)
            leaving = [*self._left_over, *(spare.folder for spare in self._kept[:surplus])]
            self._left_over, self._kept = [], self._kept[surplus:]
        for folder in leaving:
            disk.discard(folder)

    def give(self, repository: Repository, files: Path, index_file: Path, filled: Filled) -> None:
        """For a checkout that is about to be erased. It may be left without its files and its index."""
        with suppress(OSError, GitError):
            folder = self._folder
            if not folder or index_file.stat().st_size < SMALLEST_INDEX_BYTES:
                return
            if not disk.is_folder(files) or _is_held(files):
                return
            folder.mkdir(exist_ok=True)
            spare = _Spare(repository, Path(tempfile.mkdtemp(dir=folder)), filled.commit)
            try:
                # The top is new, since a container that we cannot see may have mounted the old one.
                top = spare.folder / "files"
                top.mkdir()
                _strip(files, Index(repository, files, index_file).paths(), filled.at, top.stat().st_mode)
                shutil.move(index_file, spare.folder / "index")
                for path in filter(disk.is_folder, list(files.iterdir())):
                    path.rename(top / path.name)
            except BaseException:
                disk.discard(spare.folder)
                raise
            with self._lock:
                self._kept.append(spare)
            self.discard(but=MOST)

    def take(self, repository: Repository, files: Path, index: Index, commit: str) -> bool:
        """Checks the commit out where there is no folder or index yet. If False, there still is none."""
        with self._lock:
            spare = next((each for each in reversed(self._kept) if each.repository is repository), None)
            if not spare:
                return False
            self._kept.remove(spare)
        try:
            # Attributes say how every other file is written.
            changed = (posixpath.basename(change.path) for change in repository.changes(spare.commit, commit))
            if ".gitattributes" in changed:
                return False
            shutil.move(spare.folder / "index", index.file)
            (spare.folder / "files").rename(files)
            index.switch(commit)
        except (OSError, GitError):
            disk.erase(files)
            disk.erase(index.file)
            return False
        finally:
            disk.discard(spare.folder)
        return True


spares = Spares()


def just_filled(files: Path, commit: str) -> Filled:
    """The time is that of the folder's own file system, whose clock and precision may not be ours."""
    os.utime(files)
    return Filled(commit, files.stat().st_ctime_ns)


def _is_held(files: Path) -> bool:
    """A shell, server or container that was left there would go on to write in another card's worktree."""
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            seen = psutil.Process(pid).as_dict(["cwd", "open_files"])
            paths = [seen["cwd"], *(file.path for file in seen["open_files"] or ())]
            if any(f"{path}/".startswith(f"{files}/") for path in paths):
                return True
        with suppress(OSError):
            if os.fsencode(f"/{files.name}") in Path(f"/proc/{pid}/mountinfo").read_bytes():
                return True
    return False


def _strip(root: Path, tracked: Collection[str], filled_at: int, folder_mode: int) -> None:
    parents = {posixpath.dirname(path) for path in tracked}
    folders = {folder for parent in parents for folder in folders_above(f"{parent}/")}
    visited = [""]
    for folder in visited:
        for entry in list(os.scandir(root / folder)):
            path, found = folder + entry.name, entry.stat(follow_symlinks=False)
            if found.st_mode == folder_mode and path in folders:
                visited.append(f"{path}/")
            elif stat.S_ISDIR(found.st_mode) or path not in tracked or found.st_ctime_ns >= filled_at:
                disk.erase(root / path)
    for folder in reversed(visited[1:]):
        with suppress(OSError):
            (root / folder).rmdir()
