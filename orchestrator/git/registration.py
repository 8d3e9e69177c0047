"""The files that make a folder a linked worktree, so that git works for whoever stands in it.

They are written directly (gitrepository-layout(5) describes them), because `git worktree` can neither
adopt a folder that has files nor forget one worktree without reading all the others. An agent can change
them, so Helix keeps its own index and record in a private folder, and rewrites these from that.
"""

import hashlib
import os
import shutil
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.process import Git
from orchestrator.git.repository import OBJECT_ID, Repository

_PREFIX = "helix-"
# Anything else in a git dir is a lock, a config, or the state of an unfinished merge, rebase or bisect.
_LASTING = frozenset({"HEAD", "commondir", "gitdir", "index", "logs", "modules", "refs", "reftable"})


def private_dir(repository: Repository, key: str) -> Path:
    return repository.common_dir / "helix" / key


def key_for_path(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def is_ours(repository: Repository, git_dir: Path) -> bool:
    name = git_dir.name
    return name.startswith(_PREFIX) and private_dir(repository, name.removeprefix(_PREFIX)).is_dir()


def read_head(repository: Repository, git_dir: Path) -> str | None:
    """A full ref name, the commit if detached, or None if HEAD is unreadable."""
    if repository.uses_reftable:
        git = Git(repository.path, (f"--git-dir={git_dir}",), {"GIT_COMMON_DIR": str(repository.common_dir)})
        head = git("symbolic-ref", "--quiet", "--no-recurse", "HEAD", accept=(0, 1, 128)).text
        return head or git("rev-parse", "--verify", "--quiet", "HEAD", accept=(0, 1, 128)).text or None
    if os.path.islink(git_dir / "HEAD"):  # core.preferSymlinkRefs
        return os.readlink(git_dir / "HEAD")
    head = disk.read_line(git_dir / "HEAD").removeprefix("ref:").strip()
    return head if head.startswith("refs/") or OBJECT_ID.fullmatch(head) else None


class Registration:
    def __init__(self, repository: Repository, path: Path, key: str) -> None:
        self._repository = repository
        self._path = path
        self.private_dir = private_dir(repository, key)
        self.git_dir = repository.common_dir / "worktrees" / f"{_PREFIX}{key}"

    def head(self) -> str | None:
        return read_head(self._repository, self.git_dir)

    def merge_heads(self) -> list[str]:
        return OBJECT_ID.findall(disk.read_line(self.git_dir / "MERGE_HEAD"))

    def repair(self, head: str, index: Path) -> None:
        """Makes git work in the folder, and leaves a HEAD and an index that are there as they are."""
        if not disk.is_folder(self.git_dir):
            self._create(head)
        self._link(self.git_dir)
        disk.ensure_line(self._path / ".git", f"gitdir: {self.git_dir}")
        for name in ("config.worktree", "index.lock", "HEAD.lock"):
            disk.erase(self.git_dir / name)
        if self.head() is None:
            self._point(self.git_dir, head)
        if not os.path.isfile(self.git_dir / "index") and index.exists():
            self._copy(index)

    def reset(self, head: str, index: Path) -> None:
        """Also puts HEAD and the index in place, and forgets any operation that was under way."""
        self.repair(head, index)
        if self.head() != head:
            self._point(self.git_dir, head)
        self._copy(index)
        for entry in self.git_dir.iterdir():
            if entry.name not in _LASTING:
                disk.erase(entry)

    def remove(self) -> None:
        if os.path.lexists(self.git_dir):
            self.private_dir.mkdir(parents=True, exist_ok=True)
            leaving = self.private_dir / "leaving"
            disk.erase(leaving)
            with self._repository.locks.worktrees:
                self.git_dir.rename(leaving)
            disk.erase(leaving)

    def _create(self, head: str) -> None:
        # Renamed into place, since a half-made entry makes the user's own git commands fail.
        draft = self.private_dir / "arriving"
        disk.erase(draft)
        draft.mkdir(parents=True)
        disk.ensure_line(draft / "commondir", str(self._repository.common_dir))
        self._point(draft, head)
        self._link(draft)
        with self._repository.locks.worktrees:
            self.git_dir.parent.mkdir(exist_ok=True)
            disk.erase(self.git_dir)
            draft.rename(self.git_dir)

    def _link(self, git_dir: Path) -> None:
        disk.ensure_line(git_dir / "commondir", "../..")
        disk.ensure_line(git_dir / "gitdir", str(self._path / ".git"))

    def _point(self, git_dir: Path, head: str) -> None:
        symbolic = head.startswith("refs/")
        if not self._repository.uses_reftable:
            disk.ensure_line(git_dir / "HEAD", f"ref: {head}" if symbolic else head)
            return
        disk.ensure_line(git_dir / "HEAD", "ref: refs/heads/.invalid")
        disk.erase(git_dir / "reftable")
        (git_dir / "reftable").mkdir()
        command = ("symbolic-ref",) if symbolic else ("update-ref", "--no-deref")
        Git(self._repository.path, (f"--git-dir={git_dir}",))(*command, "HEAD", head)

    def _copy(self, index: Path) -> None:
        # The time is copied too: git uses it to spot files edited in the instant they were indexed.
        draft = self.private_dir / "index.copy"
        shutil.copy2(index, draft)
        disk.erase(self.git_dir / "index")
        draft.replace(self.git_dir / "index")
