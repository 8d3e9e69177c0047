"""Throwaway checkouts of all of a project's repositories, laid out as a card's worktrees are."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.places import Place
from orchestrator.git.scratch import remove_scratch_tree, scratch_tree


@contextmanager
def scratch_trees(places: Sequence[Place], root: Path, commits: Sequence[str] = ()) -> Iterator[list[Path]]:
    """A repository that is given no commit stands at the tip of its base."""
    with ExitStack() as stack:
        stack.callback(disk.erase, root)
        yield [
            stack.enter_context(
                scratch_tree(place.repository, place.under(root), commit or place.repository.tip(place.base))
            )
            for place, commit in zip_longest(places, commits)
        ]


def remove_scratch_trees(places: Sequence[Place], root: Path) -> None:
    if root.exists():
        for place in places:
            remove_scratch_tree(place.repository, place.under(root))
        disk.erase(root)
