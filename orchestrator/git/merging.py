"""Merges a card's commit with the base branch among git's objects, with no checkout."""

import re
from dataclasses import dataclass

from orchestrator.git.commits import make_commit
from orchestrator.git.process import GitError, printable
from orchestrator.git.repository import Repository

# With the labels below, so that a file which merely quotes conflict markers is not taken for a conflict.
_MARKER = re.compile(rb"^(<{3,} card|>{3,} base)-0-g[0-9a-f]{40}", re.MULTILINE)


@dataclass(frozen=True)
class Merge:
    tree: str
    clean: bool
    conflicts: tuple[str, ...]
    detail: str


def merge(repository: Repository, card_commit: str, base_commit: str, cut_from: str) -> Merge:
    """Only what the card changed since `cut_from` is merged, even if the base no longer has that commit."""
    if not repository.is_ancestor(cut_from, base_commit):
        # Stands in for `--merge-base`, which needs git 2.40.
        parents = (base_commit, cut_from)
        base_commit = make_commit(repository, repository.tree_of(base_commit), parents, "Rewritten base\n")
    # Git labels the markers with these arguments, and reads `git describe` syntax as the commit at its end.
    sides = (f"card-0-g{card_commit}", f"base-0-g{base_commit}")
    output = repository.git("merge-tree", "--write-tree", "--name-only", "-z", *sides, accept=(0, 1))
    if not output.fields:
        raise GitError(f"git merge-tree failed: {output.complaint}")
    tree, *rest = output.fields
    conflicts = rest[: rest.index("")] if "" in rest else rest
    notes = [field.strip() for field in rest[len(conflicts) :] if re.match(r"CONFLICT \(.*\): ", field)]
    return Merge(tree, output.code == 0, tuple(conflicts), printable("\n".join(notes)))


def marked_in(repository: Repository, merged: Merge) -> set[str]:
    """The conflicts that markers show. A binary file, or one that a side deleted, has none."""
    return {
        path
        for path in merged.conflicts
        if has_markers(repository.git("cat-file", "blob", f"{merged.tree}:{path}", accept=(0, 128)).data)
    }


def has_markers(content: bytes) -> bool:
    return _MARKER.search(content) is not None
