"""Commits on their way between the service's repository and a worker's copy of it."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.process import Git
from orchestrator.git.repository import Repository

LOOSE_BYTES = 1 << 20
"""A smaller pack is unpacked, since one pack for every run would slow the user's repository."""


def held(repository: Repository, commits: Collection[str]) -> list[str]:
    """Those of these that the repository has."""
    return list(filter(None, repository.resolve(*(f"{c}^{{commit}}" for c in commits)))) if commits else []


@disk.as_git_error()
def write_pack(repository: Repository, wanted: Collection[str], known: Collection[str], target: Path) -> None:
    """Empty if the other side has them all."""
    with target.open("wb") as file:
        if missing := set(wanted) - set(known):
            feed = _revisions(missing, known)
            repository.git("pack-objects", "--quiet", "--revs", "--stdout", feed=feed, into=file)


@disk.as_git_error()
def read_pack(repository: Repository, source: Path, wanted: Collection[str], known: Collection[str]) -> None:
    size = source.stat().st_size
    if size > LOOSE_BYTES:
        repository.git("index-pack", "--stdin", feed=source)
    elif size:
        repository.git("unpack-objects", "-q", feed=source)
    if missing := set(wanted) - set(known):
        # A ref to a commit with missing objects would break the user's `git gc`.
        repository.git("rev-list", "--objects", "--quiet", "--stdin", feed=_revisions(missing, known))


@disk.as_git_error()
def create_copy(path: Path, object_format: str) -> None:
    """An empty one. It has no hooks, and one that was cut short is never there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="copying-") as folder:
        Git(Path(folder))(
            "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", "copy"
        )
        Path(folder, "copy/info").mkdir()
        os.rename(Path(folder, "copy"), path)


def _revisions(wanted: Collection[str], known: Collection[str]) -> bytes:
    return "".join([*(f"{c}\n" for c in wanted), *(f"^{c}\n" for c in known)]).encode()
