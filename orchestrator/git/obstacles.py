"""Says what in a user's checkout stands in the way of a fast-forward. It only reads."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.domain.wording import some_of
from orchestrator.git import disk
from orchestrator.git.checkouts import Checkout
from orchestrator.git.process import Git, printable
from orchestrator.git.record import folders_above
from orchestrator.git.repository import SUBMODULE_MODE, Change, Repository, branch_ref

MAX_NAMED_FILES = 5

_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisect",
}


def git_in(checkout: Checkout) -> Git:
    return Git(checkout.place, (f"--git-dir={checkout.git_dir}", f"--work-tree={checkout.place}"))


def find_obstacle(
    repository: Repository, base: str, checkouts: list[Checkout], old: str, new: str
) -> str | None:
    locks = [repository.common_dir / f"{branch_ref(base)}.lock"]
    for checkout in checkouts:
        for name, operation in _OPERATIONS.items():
            if (checkout.git_dir / name).exists():
                return f"{operation} is in progress in {checkout.place}"
        locks += (checkout.git_dir / name for name in ("index.lock", "HEAD.lock", "ORIG_HEAD.lock"))
    for lock in locks:
        if os.path.exists(lock):
            return f"{lock} is held by another git process, or was left by one that crashed"
    if not checkouts:
        return None
    checkout, *others = checkouts
    if others:
        return f"{base} is checked out in both {checkout.place} and {others[0].place}"
    if checkout.path is None:
        return f"{base} is checked out in a folder that cannot be found from {checkout.git_dir}"
    changes = {change.path: change for change in repository.changes(old, new)}
    git = git_in(checkout)
    edited, arrived = _edits(git, changes)
    edited |= _hidden_edits(git, changes)
    if edited:
        return f"uncommitted changes to {_named(edited)} in {checkout.path} are in the way"
    if untracked := set(_untracked(checkout.path, changes, arrived)):
        return f"untracked or ignored files in {checkout.path} are in the way: {_named(untracked)}"
    return None


def _edits(git: Git, changes: Mapping[str, Change]) -> tuple[set[str], set[str]]:
    """The edited paths that are in the way, and those already staged just as they would land."""
    folders = {folder for path in changes for folder in folders_above(path)}
    edited, arrived = set(), set()
    options = ("--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
    for field in git("status", *options).fields:
        if field.startswith("u "):  # git refuses to merge while any conflict is open
            edited.add(field.split(" ", 10)[10])
        elif field.startswith("1 "):
            _, state, _, _, mode, _, _, staged_id, path = field.split(" ", 8)
            change = changes.get(path)
            if change is None:
                if path in folders or any(folder in changes for folder in folders_above(path)):
                    edited.add(path)
            elif change.new == f"{mode} {staged_id}" and state[1] == ".":
                arrived.add(path)  # as after a fast-forward that was cut off before it moved the branch
            elif state == ".D" and change.deleted and _occupant(git.folder, path) is None:
                continue
            elif not (state == ".M" and mode == SUBMODULE_MODE):
                edited.add(path)
    return edited, arrived


def _hidden_edits(git: Git, changes: Mapping[str, Change]) -> set[str]:
    """Edits to files marked assume-unchanged or skip-worktree, which `git status` does not show."""
    flagged = [
        field[2:]
        for field in git("ls-files", "-z", "-v").fields
        if field[0] in "hsS" and field[2:] in changes and os.path.isfile(git.folder / field[2:])
    ]
    ids = git("hash-object", "--", *flagged).text.split() if flagged else []
    return {path for path, found in zip(flagged, ids, strict=True) if not changes[path].old.endswith(found)}


def _untracked(root: Path, changes: Mapping[str, Change], arrived: set[str]) -> Iterator[str]:
    leaving = {path.casefold(): path for path, change in changes.items() if change.deleted}

    def stays(path: str) -> bool:
        # Where case is ignored, `a` is also found under the name `A` that replaces it.
        twin = leaving.get(path.casefold())
        if twin is None or not os.path.lexists(root / twin):
            return True
        return not os.path.samestat(os.lstat(root / twin), os.lstat(root / path))

    for path, change in changes.items():
        if change.deleted:
            # The user has staged the same deletion, but may have something else there.
            if (
                path in arrived
                and _occupant(root, path) == path
                and not change.old.startswith(SUBMODULE_MODE)
            ):
                present = _files_below(root, path) if disk.is_folder(root / path) else [path]
                yield from (file for file in present if file == path or file not in arrived)
            continue
        if path in arrived or not (change.added or change.old.startswith(SUBMODULE_MODE)):
            continue
        occupant = _occupant(root, path)
        if occupant is None:
            continue
        if not disk.is_folder(root / occupant):
            yield from filter(stays, [occupant])
        elif not change.new.startswith(SUBMODULE_MODE):
            yield from filter(stays, _files_below(root, path))


def _occupant(root: Path, path: str) -> str | None:
    """The path itself if anything is there, or the file that stands where one of its folders would be."""
    first = next((folder for folder in folders_above(path) if not disk.is_folder(root / folder)), path)
    return first if os.path.lexists(root / first) else None


def _files_below(root: Path, folder: str) -> Iterator[str]:
    for name in os.listdir(root / folder):
        path = f"{folder}/{name}"
        yield from _files_below(root, path) if disk.is_folder(root / path) else (path,)


def _named(paths: set[str]) -> str:
    return printable(some_of(sorted(paths), MAX_NAMED_FILES)).replace("\n", "\\n")
