"""Creates, moves and deletes the refs that belong to Helix."""

import time
from collections.abc import Collection
from itertools import count

from orchestrator.git.process import GitError
from orchestrator.git.repository import Repository, branch_ref, checked_ref_name

# Git holds a ref's lock for milliseconds. One that outlasts this was left by a crash.
STALE_LOCK_SECONDS = 2.0

KEPT = "refs/helix/kept"


def kept_prefix(card_id: str) -> str:
    return f"{KEPT}/{card_id}"


def set_ref(repository: Repository, ref: str, commit: str, expected: str | None = None) -> None:
    """`expected` is the commit that the ref must be at, or `absent_id` if it must not exist."""
    _update(repository, ref, checked_ref_name(ref), commit, *([expected] if expected else []))


def delete_ref(repository: Repository, ref: str, expected: str) -> None:
    # Every deletion locks that one file, and git waits only a second for it.
    with repository.locks.packed_refs:
        _update(repository, ref, "-d", ref, expected)


def clear_stale_lock(repository: Repository, ref: str) -> None:
    lock = repository.common_dir / f"{ref}.lock"
    deadline = time.monotonic() + STALE_LOCK_SECONDS
    try:
        while time.time() - lock.stat().st_mtime < STALE_LOCK_SECONDS and time.monotonic() < deadline:
            time.sleep(0.02)
        lock.unlink()
    except (FileNotFoundError, NotADirectoryError):
        return


def branches(repository: Repository) -> dict[str, str]:
    found = refs_under(repository, "refs/heads")
    return {ref.removeprefix("refs/heads/"): commit for ref, commit in found.items()}


def refs_under(repository: Repository, *prefixes: str) -> dict[str, str]:
    listing = repository.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).text
    return dict(line.partition(" ")[::2] for line in listing.split("\n") if line)


def free_branch(wish: str, taken: Collection[str]) -> str:
    """Refs are files, so `a` blocks `a/b` and the reverse, and on macOS so does `A`."""
    branch_ref(wish)
    names = {name.casefold() for name in taken}
    stem, *rest = wish.split("/")
    for part in rest:
        stem += ("-" if stem.casefold() in names else "/") + part
    variants = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(
        variant
        for variant in variants
        if not any(f"{name}/".startswith(f"{variant.casefold()}/") for name in names)
    )


def _update(repository: Repository, ref: str, *arguments: str) -> None:
    if not ref.startswith("refs/"):
        raise GitError(f"{ref} is not below refs/")
    clear_stale_lock(repository, ref)
    # --no-deref: an agent may have made its branch a symbolic ref to one of the user's.
    repository.git("update-ref", "--no-deref", "-m", "helix", *arguments)
