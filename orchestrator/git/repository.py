"""A local repository: finding it, and reading its branches and history."""

import os
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.git.process import Git, GitError, nul_joined, printable

MINIMUM_GIT = (2, 38)
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
SUBMODULE_MODE = "160000"
PLAIN_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_NOT_IN_REF_NAMES = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$|^$")


@dataclass(frozen=True)
class Change:
    """One path that differs between two trees. Each side is `<mode> <object id>`, all zeros if absent."""

    path: str
    old: str
    new: str

    @property
    def added(self) -> bool:
        return self.old.startswith("000000")

    @property
    def deleted(self) -> bool:
        return self.new.startswith("000000")


@dataclass(frozen=True)
class Locks:
    worktrees: threading.RLock = field(default_factory=threading.RLock)
    specs: threading.RLock = field(default_factory=threading.RLock)
    landing: threading.RLock = field(default_factory=threading.RLock)
    packed_refs: threading.RLock = field(default_factory=threading.RLock)


class Repository:
    def __init__(self, path: Path, git_dir: Path, common_dir: Path, object_format: str) -> None:
        self.path = path
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.object_format = object_format
        self.absent_id = "0" * (64 if object_format == "sha256" else 40)
        self.uses_reftable = (common_dir / "reftable").is_dir()
        self.git = Git(path, (f"--git-dir={git_dir}",))
        # Shared by every path that leads to this repository.
        self.locks = _locks.setdefault(common_dir, Locks())

    def current_branch(self) -> str | None:
        head = self.git("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).text
        return head.removeprefix("refs/heads/") or None

    def tip(self, branch: str) -> str:
        (commit,) = self.resolve(branch_ref(branch))
        if commit is None:
            raise self.missing(branch)
        return commit

    def contains(self, branch: str, commit: str) -> bool:
        tip, found = self.resolve(branch_ref(branch), f"{commit}^{{commit}}")
        if tip is None:
            raise self.missing(branch)
        return found is not None and self.is_ancestor(found, tip)

    def diff(
        self, base_commit: str, commit: str, *, stat: bool = False, binary: bool = False, folder: str = ""
    ) -> bytes:
        """`folder` goes before each path of a patch."""
        prefixes = (f"--src-prefix=a/{folder}/", f"--dst-prefix=b/{folder}/") if folder else ()
        form = "--stat=110" if stat else "--binary" if binary else "--patch"
        return self.git(
            *PLAIN_DIFF,
            *(form, *prefixes, "--end-of-options", base_commit, commit, "--"),
            settings=("core.quotePath=false",),
        ).data

    def resolve(self, *names: str) -> list[str | None]:
        """The object id of each name, or None where there is no such object, in one process."""
        if any("\n" in name or "\0" in name for name in names):
            raise GitError("the name of a git object cannot hold a line break or a NUL")
        output = self.git("cat-file", "--batch-check=%(objectname)", "-z", feed=nul_joined(names))
        return [line if OBJECT_ID.fullmatch(line) else None for line in output.text.split("\n")]

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}").text

    def is_ancestor(self, older: str, newer: str) -> bool:
        return (
            older == newer or self.git("merge-base", "--is-ancestor", older, newer, accept=(0, 1)).code == 0
        )

    def merge_base(self, one: str, other: str) -> str | None:
        return one if one == other else self.git("merge-base", one, other, accept=(0, 1)).text or None

    def changes(self, old: str, new: str) -> list[Change]:
        fields = self.git(
            "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new
        ).fields
        changes = []
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = summary.removeprefix(":").split()
            changes.append(Change(path, f"{old_mode} {old_id}", f"{new_mode} {new_id}"))
        return changes

    def missing(self, branch: str) -> GitError:
        listing = self.git("for-each-ref", "--count=10", "--format=%(refname:lstrip=2)", "refs/heads")
        if not listing.text:
            return GitError(
                f"{self.path} has no commit yet",
                "make a first one there with `git commit --allow-empty -m 'Start'`",
            )
        names = printable(listing.text).replace("\n", ", ")
        return GitError(
            f"{self.path} has no branch named {branch}",
            f"create it, or set the project's `repository.branch` to one that exists: {names}",
        )


_repositories: dict[Path, Repository] = {}
_locks: dict[Path, Locks] = {}


def open_repository(path: str) -> Repository:
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    known = _repositories.get(folder)
    if known is not None and os.path.isdir(folder) and os.path.exists(known.git_dir / "HEAD"):
        return known
    if not os.path.isdir(folder):
        raise GitError(f"{path} is not a folder", "give the path of a git repository")
    if (version := git_version()) < MINIMUM_GIT:
        raise GitError(f"git {'.'.join(map(str, version))} is too old", "install git 2.38 or newer")
    git = Git(folder)
    found = git("rev-parse", "--is-bare-repository", "--show-object-format", accept=(0, 128))
    if "not a git repository" in found.complaint:
        raise GitError(f"{path} is not a git repository", "run `git init` there and make a first commit")
    if found.code != 0:
        raise GitError(f"git cannot open {path}: {found.complaint}")
    bare, object_format = found.text.split()
    git_dir, common_dir = _locate(git, "--git-dir"), _locate(git, "--git-common-dir")
    if git_dir is None or common_dir is None:
        raise GitError(f"{path} is not a git repository")
    root = git_dir if bare == "true" else _locate(git, "--show-toplevel") or git_dir.parent
    if not root.samefile(folder):
        raise GitError(f"{path} is a subfolder of the repository {root}", f"give {root} instead")
    _repositories[folder] = Repository(folder, git_dir, common_dir, object_format)
    return _repositories[folder]


def toplevel(folder: Path) -> Path | None:
    """The main checkout of the repository that `folder` is in. A bare repository stands for its own."""
    git = Git(folder)
    common_dir = _locate(git, "--git-common-dir")
    if common_dir is None:
        return None
    if is_bare(common_dir):
        return common_dir
    return main_checkout(common_dir) or _locate(git, "--show-toplevel")


def is_bare(common_dir: Path) -> bool:
    git = Git(common_dir, (f"--git-dir={common_dir}",))
    return git("config", "--type=bool", "core.bare", accept=(0, 1)).text == "true"


def main_checkout(common_dir: Path) -> Path | None:
    """None after `git init --separate-git-dir`, which records no way back to the files."""
    git = Git(common_dir, (f"--git-dir={common_dir}",))
    if configured := git("config", "core.worktree", accept=(0, 1)).text:
        return (common_dir / configured).resolve()
    return common_dir.parent if common_dir.name == ".git" else None


def git_version() -> tuple[int, ...]:
    answer = Git(Path("/"))("version").text
    numbers = re.search(r"\d+(\.\d+){1,2}", answer)
    if numbers is None:
        raise GitError(f"`git version` gave no version: {answer}")
    return tuple(int(number) for number in numbers[0].split("."))


def branch_ref(branch: str) -> str:
    return f"refs/heads/{checked_ref_name(branch)}"


def checked_ref_name(name: str) -> str:
    if _NOT_IN_REF_NAMES.search(name):
        raise GitError(f"{name!r} is not a valid name for a git branch or ref")
    return name


def _locate(git: Git, option: str) -> Path | None:
    found = git("rev-parse", "--path-format=absolute", option, accept=(0, 128))
    if "dubious ownership" in found.complaint:
        raise GitError(f"git will not open this repository: {found.complaint}")
    return Path(found.text).resolve() if found.code == 0 else None
