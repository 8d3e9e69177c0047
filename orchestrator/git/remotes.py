"""Keeps a base branch in step with its remote. For a repository given as a path there is none."""

from orchestrator.git import integration, landing, wire
from orchestrator.git.places import Place
from orchestrator.git.refs import set_ref
from orchestrator.git.repository import branch_ref


def refresh(place: Place, *, may_push: bool = True) -> None:
    """Brings the local base up to date, before work is cut from it or merged into it."""
    if not place.remote:
        return
    wire.clone(place)
    with place.repository.locks.landing:
        mirror(place, place.follows or place.base)
        if place.follows:
            integration.follow(place, may_push=may_push)


def mirror(place: Place, branch: str) -> None:
    tip = wire.fetch(place, branch)
    if tip is None:
        raise wire.RemoteError(
            f"{place.remote} has no branch named {branch}",
            "push a commit to it, or name another in `repository.branch`",
        )
    if branch == place.follows:
        integration.note_rewrite(place, tip)
    set_ref(place.repository, branch_ref(branch), tip)


def advance(
    place: Place, candidate: landing.Candidate
) -> landing.Landed | landing.BaseMoved | landing.Blocked:
    """Moves the base from the candidate's parent to its commit."""
    repository = place.repository
    if not place.remote:
        return landing.advance(repository, place.base, candidate)
    with repository.locks.landing:
        # A push would also go through on a base that was rewound, and bring back what was dropped.
        refresh(place)
        if repository.tip(place.base) == candidate.parent:
            try:
                wire.push(place, candidate.commit, place.base)
            except wire.RemoteError:
                refresh(place)
                if repository.tip(place.base) == candidate.parent:
                    raise
        return landing.advance(repository, place.base, candidate)
