"""Settling the repositories that a project file gives as URLs."""

from msgspec.structs import replace

from events.config import Delivery, ProjectConfig, RepositoryConfig
from events.errors import HelixError
from orchestrator.domain.project import Project
from orchestrator.forges.interface import ForgeError
from orchestrator.git import remotes, wire
from orchestrator.git.places import places_of
from orchestrator.git.repository import open_repository
from orchestrator.home import Home

UNKNOWN_BRANCH = "(the remote's default branch)"


def cloned(
    home: Home, config: ProjectConfig, given: RepositoryConfig, was: RepositoryConfig | None, *, dry_run: bool
) -> RepositoryConfig:
    path = home.clone(given.remote)
    where = replace(given, url=str(path), name=was.name if was else "")
    branch = given.branch or (was.branch if was else "")
    if dry_run:
        known = open_repository(str(path)).current_branch() if path.exists() else None
        return replace(where, branch=branch or known or UNKNOWN_BRANCH)
    (place,) = places_of(replace(config, repositories=(where,)))
    wire.clone(place)
    branch = branch or place.repository.current_branch() or ""
    if not branch:
        raise HelixError(f"{given.remote} has no default branch", "name the base in `repository.branch`")
    where = replace(where, branch=branch)
    remotes.refresh(places_of(replace(config, repositories=(where,)))[0], may_push=False)
    return where


def refuse_a_mix(config: ProjectConfig) -> None:
    kinds = {bool(where.remote) for where in config.repositories}
    if len(kinds) > 1 and config.delivery is Delivery.PULL_REQUEST:
        raise HelixError(
            "with `landing: pull_request`, the repositories must be all URLs or all local: "
            "else half of a card would land while the other half waits for its review",
            "give them all in one way, or set `landing` to `integration` or `push`",
        )


def notices(config: ProjectConfig) -> list[str]:
    places = [place for place in places_of(config) if place.remote]
    said = []
    if config.auto_merge and not (places and config.delivery is not Delivery.PUSH):
        said.append("`auto_merge` does nothing here: it is for URLs with pull requests")
    for place in places if config.delivery is not Delivery.PUSH else ():
        try:
            if wire.forge_of(place) is None:
                said.append(
                    f"the forge of {place.remote} is not known, so branches are pushed for you to merge; "
                    "`repository.forge` names one"
                )
        except ForgeError as error:
            said.append(f"no pull request can be opened yet: {error.message}; {error.hint}")
    return said


def left_behind(before: Project | None, config: ProjectConfig) -> list[str]:
    """The cards are done, so nothing else would say that they never reached the base."""
    tended = {place.name: place.follows for place in places_of(config) if place.follows}
    return [
        f"{branch.label} has cards that {branch.follows} lacks, and is no longer looked after: "
        "merge it yourself, since new cards are not cut from it"
        for branch in (before.integrations if before else ())
        if branch.cards
        and not (
            branch.repository in tended and (branch.own_base or tended[branch.repository] == branch.follows)
        )
    ]
