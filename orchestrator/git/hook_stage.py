"""Finds a repository's commit hooks, and makes a throwaway git directory for them to work in."""

import os
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.process import Git
from orchestrator.git.repository import Repository, branch_ref
from orchestrator.git.worktree import Work

PRE_COMMIT, COMMIT_MSG = "pre-commit", "commit-msg"


def commit_hooks(repository: Repository, worktree: Path) -> dict[str, Path]:
    """By name, in the order in which git runs them. The user's copy wins over one that an agent can edit."""
    # The last value is our own, which turns hooks off.
    chosen = repository.git("config", "-z", "--type=path", "--get-all", "core.hooksPath").fields[:-1]
    folders = [repository.common_dir / "hooks"]
    if chosen:
        folders = [repository.path / chosen[-1], worktree / chosen[-1]]
    hooks: dict[str, Path] = {}
    for name in (PRE_COMMIT, COMMIT_MSG):
        for folder in folders:
            if os.path.isfile(folder / name) and os.access(folder / name, os.X_OK):
                hooks.setdefault(name, folder / name)
    return hooks


@disk.as_git_error()
def stage(repository: Repository, worktree: Path, branch: str, work: Work, git_dir: Path) -> None:
    """HEAD is where the card began and the index holds its work, so the whole change is staged."""
    disk.erase(git_dir)
    git_dir.mkdir(parents=True)
    options = ("--bare", "--template=", f"--object-format={repository.object_format}")
    Git(git_dir)("init", *options, settings=("init.defaultRefFormat=files",))
    git, common = Git(git_dir, (f"--git-dir={git_dir}",)), repository.common_dir
    disk.ensure_line(git_dir / "objects/info/alternates", str(common / "objects"))
    (git_dir / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if content := disk.read(common / name):
            disk.write(git_dir / name, content)
    refs = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    disk.write(git_dir / "packed-refs", repository.git(*refs).data)
    git("symbolic-ref", "HEAD", branch_ref(branch))
    git("update-ref", "HEAD", work.base_commit)
    git("read-tree", work.commit)
    git("config", "include.path", str(common / "config"))
    git("config", "core.bare", "false")
    git("config", "core.worktree", str(worktree))
