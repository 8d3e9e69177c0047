"""Finds the user's checkouts that depend on a branch staying where it is."""

import os
from dataclasses import dataclass
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.registration import is_ours, read_head
from orchestrator.git.repository import Repository, branch_ref, is_bare, main_checkout


@dataclass(frozen=True)
class Checkout:
    git_dir: Path
    path: Path | None
    """None if git does not record where the files are."""

    @property
    def place(self) -> Path:
        return self.path or self.git_dir


def checkouts_of(repository: Repository, branch: str) -> list[Checkout]:
    """Those that are on the branch, or will come back to it after a rebase or a bisect."""
    found = []
    common_dir = repository.common_dir
    if repository.path != common_dir and _holds(repository, common_dir, branch):
        if repository.git_dir == common_dir:
            found.append(Checkout(common_dir, repository.path))
        elif not is_bare(common_dir):
            found.append(Checkout(common_dir, main_checkout(common_dir)))
    with repository.locks.worktrees:
        linked = [path for path in sorted(common_dir.glob("worktrees/*")) if not is_ours(repository, path)]
    for git_dir in linked:
        if not _holds(repository, git_dir, branch):
            continue
        link = Path(os.path.normpath(git_dir / disk.read_line(git_dir / "gitdir")))
        if git_dir == repository.git_dir:
            found.append(Checkout(git_dir, repository.path))
        elif link.is_file():
            found.append(Checkout(git_dir, link.parent))
        elif (git_dir / "locked").exists():  # on a disk that is not mounted
            found.append(Checkout(git_dir, None))
    return found


def _holds(repository: Repository, git_dir: Path, branch: str) -> bool:
    ref = branch_ref(branch)
    return (
        read_head(repository, git_dir) == ref
        or disk.read_line(git_dir / "rebase-merge" / "head-name") == ref
        or disk.read_line(git_dir / "rebase-apply" / "head-name") == ref
        or ref in disk.read_line(git_dir / "rebase-merge" / "update-refs").split("\n")
        or disk.read_line(git_dir / "BISECT_START") == branch
    )
