"""A branch that takes the cards in place of the base, and follows the base by merging it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from events.values import Part
from orchestrator.git import wire
from orchestrator.git.commits import make_commit, wants_signature
from orchestrator.git.merging import Merge, merge
from orchestrator.git.places import INTEGRATION, Place
from orchestrator.git.process import GitError
from orchestrator.git.proposals import merged_as
from orchestrator.git.refs import branches, set_ref
from orchestrator.git.repository import branch_ref

COMMITS_COMPARED = 100
AFRESH = "Begin afresh from the base"
"""The subject of a merge below which the base has everything, though by other commits."""
DROPPED = "refs/helix/dropped"


@dataclass(frozen=True)
class Gap:
    """The branch and its base each have commits that the other lacks."""

    tip: str
    base: str
    taken: str
    """The branch's last commit whose changes the base has by other commits, if there is one."""
    merged: Merge


def follow(place: Place, *, may_push: bool) -> None:
    """Only as far as needs no `verify`: to the base's own files, or to those that the branch has already."""
    repository, ref = place.repository, branch_ref(place.base)
    base, published = repository.tip(place.follows), wire.fetch(place, place.base)
    # If someone deleted the branch unmerged, the clone has the only copy of its cards.
    own, dropped = repository.resolve(ref, _dropped_ref(place))
    tip = published or (own if own != dropped else None) or base
    if may_push:
        tip = _with_base(place, tip, base, published=published is not None)
        if tip != (published or base):
            wire.push(place, tip, place.base)
    set_ref(repository, ref, tip)


def _with_base(place: Place, tip: str, base: str, *, published: bool) -> str:
    repository = place.repository
    if repository.is_ancestor(tip, base):
        return base
    tree = repository.tree_of(base)
    if not published and repository.tree_of(tip) == tree:
        return base
    if not (found := _gap(place, tip, base)):
        return tip
    if found.taken == tip or (found.merged.clean and found.merged.tree == tree):
        return _commit(place, tree, found, AFRESH) if published else base
    if found.merged.clean and found.merged.tree == repository.tree_of(tip):
        return merge_commit(place, found)
    return tip


def note_rewrite(place: Place, base: str) -> None:
    """Before the clone's base moves to `base`, after which nothing else tells what a forced push dropped."""
    repository = place.repository
    old, tip = repository.resolve(branch_ref(place.follows), branch_ref(place.base))
    shared = old and tip and old != base and repository.merge_base(tip, old)
    if shared and not repository.is_ancestor(shared, base):
        set_ref(repository, _dropped_ref(place), shared)


def dropped_from_base(place: Place) -> str:
    """The last commit that the branch had from its base, and that its merge would put back there."""
    repository = place.repository
    (commit,) = repository.resolve(_dropped_ref(place))
    held = commit and repository.contains(place.base, commit)
    return commit if commit and held and not repository.contains(place.follows, commit) else ""


def _dropped_ref(place: Place) -> str:
    return f"{DROPPED}/{place.follows}"


def gap(place: Place) -> Gap | None:
    repository = place.repository
    with repository.locks.landing:
        return _gap(place, repository.tip(place.base), repository.tip(place.follows))


def _gap(place: Place, tip: str, base: str) -> Gap | None:
    repository = place.repository
    if repository.is_ancestor(base, tip):
        return None
    # If the base took only the branch's earlier commits, the later ones stay, even one that undoes them.
    taken = _taken(place, tip, base)
    if taken and (rest := merge(repository, tip, base, taken)).clean:
        return Gap(tip, base, taken, rest)
    if not taken and repository.tree_of(tip) == repository.tree_of(repository.merge_base(tip, base) or base):
        taken = tip
    plain = merge(repository, tip, base, base)
    return Gap(tip, base, taken, merge(repository, tip, base, taken) if taken and not plain.clean else plain)


@lru_cache(maxsize=64)
def _taken(place: Place, tip: str, base: str) -> str:
    repository = place.repository
    own = repository.git("rev-list", "--first-parent", f"-{COMMITS_COMPARED}", f"{base}..{tip}").text.split()
    for commit in own:
        if taken_as := merged_as(repository, commit, base):
            # If the branch has merged that, the base may since have undone it, and a card redone it.
            return "" if repository.is_ancestor(taken_as, tip) else commit
    return ""


def merge_commit(place: Place, found: Gap) -> str:
    return _commit(place, found.merged.tree, found, f"Merge {place.follows}")


def _commit(place: Place, tree: str, found: Gap, subject: str) -> str:
    repository = place.repository
    return make_commit(
        repository, tree, (found.tip, found.base), f"{subject}\n", sign=wants_signature(repository)
    )


def as_work(place: Place, found: Gap) -> Part:
    """The base's commits, as if they were those of a card that was cut from the branch."""
    repository, commit = place.repository, found.base
    if found.taken:
        commit = make_commit(
            repository, repository.tree_of(commit), (commit, found.taken), f"{place.follows}\n"
        )
    return Part(place.name, commit, repository.merge_base(found.tip, commit) or found.tip)


def gained(place: Place, work: str, head: str) -> str:
    """The base's last commit that a card's work has merged, if the branch at `head` lacks it."""
    repository = place.repository
    shared = place.follows and repository.merge_base(work, repository.tip(place.follows))
    return shared if shared and not repository.is_ancestor(shared, head) else ""


def other_bases(place: Place) -> list[str]:
    """Those that cards have chosen for themselves, and that so have an integration branch too."""
    with suppress(GitError):
        parts = (name.partition("/") for name in branches(place.repository) if name != place.base)
        return sorted(base for folder, _, base in parts if folder == INTEGRATION and base)
    return []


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
