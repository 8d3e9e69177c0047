"""A worktree put away as a commit, and brought back: for an archived card, an export or another host."""

import json

import msgspec

from orchestrator.git import refs
from orchestrator.git.commits import make_commit
from orchestrator.git.worktree import Worktree


class Unlanded(msgspec.Struct, frozen=True):
    """A card's worktree: a commit of its files as they stood, and what git cannot tell from that."""

    commit: str
    branch: str
    origin: str
    marked_conflicts: tuple[str, ...] = ()
    unmarked_conflicts: tuple[str, ...] = ()


def unlanded_in(tree: Worktree) -> Unlanded | None:
    record, commit = tree.site.load(), tree.snapshot()
    if not record or not commit:
        return None
    return Unlanded(commit, record.branch, record.origin, record.marked_conflicts, record.unmarked_conflicts)


def reopen(tree: Worktree, base: str, work: Unlanded) -> None:
    (origin,) = tree.repository.resolve(f"{work.origin}^{{commit}}")
    tree.open(base, work.branch, work.commit, origin)
    if record := tree.site.load():
        record.marked_conflicts, record.unmarked_conflicts = work.marked_conflicts, work.unmarked_conflicts
        tree.site.save(record)


def packed_up(tree: Worktree) -> str | None:
    """One commit that holds all that `unpack` needs."""
    if not (work := unlanded_in(tree)):
        return None
    repository = tree.repository
    # The standard library's JSON, since msgspec's cannot carry file names that are not UTF-8.
    message = f"Put a card's worktree away\n\n{json.dumps(msgspec.to_builtins(work))}\n"
    return make_commit(repository, repository.tree_of(work.commit), (work.commit,), message)


def unpack(tree: Worktree, base: str, commit: str) -> None:
    note = tree.repository.git("cat-file", "commit", commit).text.rpartition("\n")[2]
    reopen(tree, base, msgspec.convert(json.loads(note), Unlanded))


def shelve(tree: Worktree) -> str | None:
    """Before the worktree is removed. The ref's name is fixed, so no crash can lose track of it."""
    if commit := packed_up(tree):
        refs.set_ref(tree.repository, shelf_of(tree), commit)
    return commit


def put_away(tree: Worktree) -> None:
    commit = shelve(tree)
    tree.remove(tree.kept_prefix, commit and f"{commit}^")


def unshelve(tree: Worktree, base: str) -> bool:
    (commit,) = tree.repository.resolve(shelf_of(tree))
    if commit:
        unpack(tree, base, commit)
        refs.delete_ref(tree.repository, shelf_of(tree), commit)
    return commit is not None


def empty_shelf(tree: Worktree) -> None:
    """Its work is still under the ref that the worktree's removal made."""
    if commit := tree.repository.resolve(shelf_of(tree))[0]:
        refs.delete_ref(tree.repository, shelf_of(tree), commit)


def shelf_of(tree: Worktree) -> str:
    return f"{tree.kept_prefix}/shelf"
