"""Carries unlanded work between repositories as git bundles."""

import os
from pathlib import Path

from orchestrator.git import disk, refs
from orchestrator.git.process import GitError
from orchestrator.git.repository import Repository, checked_ref_name

IMPORTED_PREFIX = "refs/helix/imported"


@disk.as_git_error()
def write_bundle(repository: Repository, refs: dict[str, str], target: Path, base: str | None = None) -> bool:
    """Leaves out the history of `base`, if given, and commits that the repository no longer has.

    The header is written here because `git bundle create` takes only refs that exist.
    """
    names = [checked_ref_name(name) for name in refs]
    found = repository.resolve(*(f"{commit}^{{commit}}" for commit in refs.values())) if refs else []
    heads = {name: commit for name, commit in zip(names, found, strict=True) if commit}
    if not heads:
        return False
    wanted = list(heads.values())
    needed: set[str] = set()
    if base is not None:
        feed = _lines([*wanted, f"^{repository.tip(base)}"])
        walked = set(repository.git("rev-list", "--boundary", "--stdin", feed=feed).text.split())
        needed = {line[1:] for line in walked if line.startswith("-")} | (set(wanted) - walked)
    header = ["# v3 git bundle", f"@object-format={repository.object_format}"]
    header += [
        *(f"-{commit} " for commit in sorted(needed)),
        *(f"{heads[name]} {name}" for name in heads),
        "",
    ]
    draft = target.with_name(f"{target.name}.draft")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            file.write(_lines(header))
            file.flush()
            feed = _lines([*wanted, *(f"^{commit}" for commit in needed)])
            repository.git("pack-objects", "--quiet", "--revs", "--stdout", feed=feed, into=file)
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return True


@disk.as_git_error()
def read_bundle(repository: Repository, source: Path) -> dict[str, str]:
    """The bundle's commits, by the names that they were written with."""
    try:
        with repository.locks.worktrees:  # git reads every worktree's HEAD to check the prerequisites
            listing = repository.git("bundle", "unbundle", str(source.absolute())).text
    except GitError as error:
        hint = "fetch the base branch into this repository first" if "prerequisite" in error.message else None
        raise GitError(f"could not read {source}: {error.message}", hint) from error
    heads = {
        name: commit for commit, _, name in (line.partition(" ") for line in listing.split("\n") if line)
    }
    # A ref to a commit with missing objects would break the user's `git gc`.
    feed = _lines(list(heads.values()))
    repository.git("rev-list", "--objects", "--quiet", "--stdin", "--not", "--branches", feed=feed)
    for commit in set(heads.values()):
        refs.set_ref(repository, f"{IMPORTED_PREFIX}/{commit}", commit)
    return heads


def _lines(lines: list[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\n" for line in lines)
