"""A branch that takes the cards in place of the base, and follows the base by merging it."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.git import wire
from orchestrator.git.commits import make_commit
from orchestrator.git.merging import merge
from orchestrator.git.places import INTEGRATION, Place
from orchestrator.git.process import GitError
from orchestrator.git.proposals import merged_as
from orchestrator.git.refs import branches, set_ref
from orchestrator.git.repository import branch_ref

COMMITS_COMPARED = 100
AFRESH = "Begin afresh from the base"
"""The subject of a merge below which the base has everything, though by other commits."""


def follow(place: Place, *, may_push: bool) -> None:
    repository, ref = place.repository, branch_ref(place.base)
    base, published = repository.tip(place.follows), wire.fetch(place, place.base)
    # If someone deleted the branch unmerged, the clone has the only copy of its cards.
    tip = published or repository.resolve(ref)[0] or base
    if may_push:
        tip = _with_base(place, tip, base, published=published is not None)
        if tip != (published or base):
            wire.push(place, tip, place.base)
    set_ref(repository, ref, tip)


def _with_base(place: Place, tip: str, base: str, *, published: bool) -> str:
    repository = place.repository
    if repository.is_ancestor(tip, base):
        return base
    if repository.is_ancestor(base, tip):
        return tip
    # If the base took only the branch's earlier commits, the later ones stay, even one that undoes them.
    own = repository.git("rev-list", "--first-parent", f"-{COMMITS_COMPARED}", f"{base}..{tip}").text.split()
    taken = next((commit for commit in own if merged_as(repository, commit, base)), tip)
    if taken != tip and (rest := merge(repository, tip, base, taken)).clean:
        return make_commit(repository, rest.tree, (tip, base), f"Merge {place.follows}\n")
    if repository.tree_of(tip) == repository.tree_of(repository.merge_base(tip, base) or base) or merged_as(
        repository, tip, base
    ):
        tree = repository.tree_of(base)
        return make_commit(repository, tree, (tip, base), f"{AFRESH}\n") if published else base
    merged = merge(repository, tip, base, base)
    if not merged.clean:
        return tip
    return make_commit(repository, merged.tree, (tip, base), f"Merge {place.follows}\n")


def in_use(place: Place) -> list[Place]:
    """This one, and those of cards that have a base of their own."""
    names = {place.base}
    with suppress(GitError):
        names.update(name for name in branches(place.repository) if name.startswith(f"{INTEGRATION}/"))
    return [replace(place, base=name, follows=name.partition("/")[2]) for name in sorted(names)]


def cards_on(place: Place) -> list[str]:
    """The ids of those that the base lacks, oldest first."""
    span = f"{branch_ref(place.follows)}..{branch_ref(place.base)}"
    form = "--format=%s%n%(trailers:key=Helix-Card,valueonly)"
    found: list[str] = []
    for entry in place.repository.git(
        "log", "-z", "--first-parent", "--no-show-signature", form, span
    ).fields:
        subject, _, ids = entry.partition("\n")
        if subject == AFRESH:
            break
        found += ids.split()
    return list(dict.fromkeys(reversed(found)))
