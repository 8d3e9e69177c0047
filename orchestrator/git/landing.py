"""Puts a card's work on the base branch as one commit, without harming the user's checkout."""

import msgspec

from orchestrator.git import disk
from orchestrator.git.checkouts import Checkout, checkouts_of
from orchestrator.git.commits import clean_message, identity, make_commit, wants_signature
from orchestrator.git.merging import merge
from orchestrator.git.obstacles import find_obstacle, git_in
from orchestrator.git.process import GitError, printable
from orchestrator.git.repository import Repository, branch_ref


class Candidate(msgspec.Struct, frozen=True):
    commit: str
    parent: str


class Conflict(msgspec.Struct, frozen=True):
    files: tuple[str, ...]
    detail: str


class AlreadyThere(msgspec.Struct, frozen=True):
    tip: str


class Landed(msgspec.Struct, frozen=True):
    """The base branch contains the candidate."""


class BaseMoved(msgspec.Struct, frozen=True):
    """The candidate is out of date, and must be prepared again."""


class Blocked(msgspec.Struct, frozen=True):
    detail: str


def prepare(
    repository: Repository,
    base: str,
    commit: str,
    cut_from: str,
    message: str,
    card_id: str,
    onto: str = "",
    merges: str = "",
) -> Candidate | Conflict | AlreadyThere:
    """`onto` stands in for the tip of the base. `merges` is a second parent, whose changes the work has."""
    tip, work = repository.resolve(onto or branch_ref(base), f"{commit}^{{commit}}")
    if tip is None:
        raise repository.missing(base)
    if work is None:
        raise GitError(f"{repository.path} no longer has the card's commit {commit}")
    merged = merge(repository, work, tip, cut_from)
    if not merged.clean:
        return Conflict(tuple(map(printable, merged.conflicts)), merged.detail)
    if merged.tree == repository.tree_of(tip) and not merges:
        return AlreadyThere(tip)
    text, parents = clean_message(message, card_id), (tip, merges) if merges else (tip,)
    return Candidate(
        make_commit(repository, merged.tree, parents, text, sign=wants_signature(repository)), tip
    )


def undoing(repository: Repository, commit: str, parent: str) -> str:
    """A child of `commit` that has the files of `parent`. Merged into a later base, it is a revert."""
    if None in repository.resolve(f"{commit}^{{commit}}", f"{parent}^{{commit}}"):
        raise GitError(f"{repository.path} no longer has the card's commit {commit}")
    return make_commit(repository, repository.tree_of(parent), (commit,), f"Revert {commit}\n")


@disk.as_git_error()
def obstacle(repository: Repository, base: str, candidate: Candidate) -> str | None:
    found = find_obstacle(
        repository, base, checkouts_of(repository, base), candidate.parent, candidate.commit
    )
    return found and printable(found)


@disk.as_git_error()
def advance(repository: Repository, base: str, candidate: Candidate) -> Landed | BaseMoved | Blocked:
    with repository.locks.landing:
        if outcome := _outcome(repository, base, candidate):
            return outcome
        checkouts = checkouts_of(repository, base)
        if found := find_obstacle(repository, base, checkouts, candidate.parent, candidate.commit):
            return Blocked(printable(found))
        # Looking for obstacles takes long enough for the user to switch or reset the branch.
        if outcome := _outcome(repository, base, candidate):
            return outcome
        switched = Blocked(f"a checkout switched to or from {base} during the landing")
        if checkouts_of(repository, base) != checkouts:
            return switched
        try:
            if checkouts:
                _fast_forward(repository, checkouts[0], base, candidate)
            else:
                ref = branch_ref(base)
                repository.git("update-ref", "-m", "helix: land", ref, candidate.commit, candidate.parent)
        except GitError as error:
            return _outcome(repository, base, candidate) or Blocked(error.message)
        return _outcome(repository, base, candidate) or switched


def _outcome(repository: Repository, base: str, candidate: Candidate) -> Landed | BaseMoved | None:
    """None while the base branch is still at the candidate's parent."""
    tip = repository.tip(base)
    if tip == candidate.parent:
        return None
    if tip != candidate.commit and not repository.contains(base, candidate.commit):
        return BaseMoved()
    # Git flushes a ref's content, but not the rename that puts it in place.
    holder = repository.common_dir / (
        "reftable/tables.list" if repository.uses_reftable else branch_ref(base)
    )
    if holder.parent.is_dir():
        disk.flush_folder(holder.parent)
    return Landed()


def _fast_forward(repository: Repository, checkout: Checkout, base: str, candidate: Candidate) -> None:
    git_in(checkout)(
        *("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash"),
        *("--no-verify-signatures", candidate.commit),
        settings=(f"branch.{base}.mergeOptions=", "pull.twohead=ort", "core.fsync=objects,reference,index"),
        variables={**identity(repository), "GIT_REFLOG_ACTION": "helix: land"},
    )
