"""Applying a project file: atomic, idempotent, and the whole truth for the project's settings."""

from contextlib import suppress
from pathlib import Path

from msgspec import structs

from events.config import Delivery, Gate, ProjectConfig, RepositoryConfig
from events.errors import Forbidden, HelixError
from orchestrator.autopilot.pricing import has_agent_gate, refuse_unpriced
from orchestrator.domain.card import Lane, Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.ids import agent_id
from orchestrator.domain.project import Project
from orchestrator.git.repository import open_repository
from orchestrator.home import Home
from orchestrator.operations import access, cloning, rehearsal
from orchestrator.operations.configuring import configure, seed
from orchestrator.operations.engine import Transaction
from orchestrator.operations.homes import need_the_services_home
from orchestrator.operations.naming import in_reach
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json
from orchestrator.project_file.powers import commands_in
from orchestrator.project_file.reading import read_project_file
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from orchestrator.stacks import usual_check


class _Rehearsal(Exception):
    """Rolls a dry run's transaction back."""


@shared
def apply(
    call: Call,
    text: str,
    source: str,
    folder: str,
    installed: tuple[str, ...] = (),
    fetched: bool = False,
    consent: bool = False,
    dry_run: bool = False,
) -> Json:
    """`installed` names the vendors' CLIs that the caller has.

    A file that was `fetched` from a URL reads no local file, and runs no command without `consent`.
    """
    file = read_project_file(text, source=source, folder=Path(folder), local_files=call.owner and not fetched)
    with call.engine.read() as board:
        before = _existing(board, file.config.name)
    if not call.owner:
        _check_a_member_may(file.config, before)
    if fetched and not consent and not dry_run:
        _ask_for_consent(file.config, source)
    cloning.refuse_a_mix(file.config)
    if any(where.remote for where in file.config.repositories):
        need_the_services_home(call.engine, "the clones of repositories")
    checked = _with_repositories_checked(call.engine.home, file.config, before, dry_run=dry_run)
    config = _with_a_reviewer(checked, installed)
    notices = [*file.notices, *_verify_notices(config), *cloning.notices(config)]
    notices += cloning.left_behind(before, config)
    with suppress(_Rehearsal), call.engine.write() as transaction:
        result = _apply(call, transaction, config, file.tasks, notices, dry_run)
        if dry_run:
            raise _Rehearsal
    return result


def _apply(
    call: Call,
    transaction: Transaction,
    config: ProjectConfig,
    tasks: tuple[Draft, ...],
    notices: list[str],
    dry_run: bool,
) -> Json:
    existing = _existing(transaction.board, config.name)
    was = existing.config if existing else None
    if was:
        organization_id = was.organization_id
    else:
        organization_id = access.organization_for_a_project(transaction, call.organization, call.actor).id
    config = structs.replace(config, organization_id=organization_id)
    project = configure(transaction, existing, config, call.actor)
    added = seed(transaction, project, tasks, call.actor) if tasks else []
    result = {
        "project_id": project.id,
        "name": config.name,
        "created": not existing,
        "agent_app_id": agent_id(project.id, config.agents[0].name),
        "cards_added": len(added),
        "notices": [*notices, *_review_notices(project)],
        "stops": _stops(project),
        "exceptions": _exceptions(project),
    }
    if dry_run:
        result["changes"] = rehearsal.changes(was, config)
        result["order"] = list(rehearsal.pull_order(transaction, project, added))
    return result


def _with_a_reviewer(config: ProjectConfig, installed: tuple[str, ...]) -> ProjectConfig:
    if config.approvals.reviewer or not has_agent_gate(config):
        return config
    reviewer = config.other_vendor("", installed)
    refuse_unpriced(config, [reviewer], "the reviewer", "name another in `approvals.reviewer`")
    return structs.replace(config, approvals=structs.replace(config.approvals, reviewer=reviewer))


def _review_notices(project: Project) -> list[str]:
    if not has_agent_gate(project.config):
        return []
    reviewer, builder = project.agent_name(project.config.approvals.reviewer), project.agent_name("")
    whose = "its own work, in a fresh conversation" if reviewer == builder else f"the work of {builder}"
    return [f"at an `agent` gate, {reviewer} reviews {whose}; after two rejections a person decides"]


def _existing(board: SqlBoard, name: str) -> Project | None:
    """Leaving out -o must not make a second project, which would pay for every card again."""
    namesakes = in_reach(board, queries.projects_named(board, name))
    if len(namesakes) > 1:
        raise HelixError(f'several organisations have a project "{name}"', "say which with -o")
    return namesakes[0] if namesakes else None


def _check_a_member_may(config: ProjectConfig, existing: Project | None) -> None:
    """A path or a command would reach all that the service can, other organisations' repositories too."""
    known = existing.config if existing else ProjectConfig(config.name)
    hosted = {(where.url, "") for where in known.repositories if where.id}
    asked, had = ({(w.remote or w.url, w.forge) for w in each.repositories} for each in (config, known))
    paths = (asked ^ had) - hosted
    commands = sorted({name for name, _ in commands_in(config).items() ^ commands_in(known).items()})
    remote = any(where.remote for where in known.repositories)
    if remote and (config.delivery, config.auto_merge) != (known.delivery, known.auto_merge):
        commands.append("`landing` or `auto_merge`")
    if paths or commands:
        what = ", ".join(commands) or "a repository by its path or URL"
        raise Forbidden(
            f"only this Helix home's owner may change {what}",
            "ask them to apply the file; a member may attach a hosted repository",
        )


def _ask_for_consent(config: ProjectConfig, source: str) -> None:
    if commands := commands_in(config):
        shown = "".join(
            f"\n  {name}: " + text.strip().replace("\n", "\n    | ") for name, text in commands.items()
        )
        raise HelixError(
            f"{source} would run these commands on this machine:{shown}", "if you trust them, add --yes"
        )


def _with_repositories_checked(
    home: Home, config: ProjectConfig, existing: Project | None, *, dry_run: bool
) -> ProjectConfig:
    """With no branch named, the base is the one that was checked out at the first apply.

    Hosted repositories are attached through the API, not the file, and so they stay.
    """
    known = {where.url: where for where in existing.config.repositories} if existing else {}
    repositories: dict[str, RepositoryConfig] = {}
    for given in config.repositories:
        if given.remote:
            url = str(home.clone(given.remote))
            if url in repositories:
                raise HelixError(f"{given.remote} is listed twice under `repositories`")
            repositories[url] = cloning.cloned(home, config, given, known.get(url), dry_run=dry_run)
            continue
        repository = open_repository(given.url)
        url = str(repository.path)
        was = known.get(url, RepositoryConfig(url))
        branch = given.branch or was.branch or repository.current_branch()
        if not branch:
            raise HelixError(f"{url} has no branch checked out", "name the base in `repository.branch`")
        if url in repositories:
            raise HelixError(f"{url} is listed twice under `repositories`")
        repository.tip(branch)
        repositories[url] = structs.replace(was, branch=branch)
    hosted = [where for url, where in known.items() if where.id and url not in repositories]
    return structs.replace(config, repositories=(*repositories.values(), *hosted))


def _verify_notices(config: ProjectConfig) -> list[str]:
    if config.verify is not None or not config.repositories:
        return []
    if config.repositories[0].remote:
        return ["`verify` is not set, so work must pass the usual check of each stack found, if there is one"]
    if check := "\n".join(filter(None, (usual_check(Path(where.url)) for where in config.repositories))):
        return [f"`verify` is not set, so work must pass the usual check before it lands: {check}"]
    return ["`verify` is not set and no usual check was found, so approved work lands unchecked"]


def _exceptions(project: Project) -> str:
    """The cards that wait for a person even on a board with no stops."""
    ways = ["fails"]
    if has_agent_gate(project.config):
        ways.append("is rejected twice by the reviewing agent")
    if project.config.budget.card_usd or project.config.budget.card_tokens:
        ways.append("spends its budget")
    return f"only a card that {', or '.join(ways)}{',' * (len(ways) > 1)}"


def _stops(project: Project) -> list[str]:
    """Where a board that is left alone will wait for a person."""
    if ssh := project.config.ssh:
        return [f"at once: its cards run on {ssh.host}, and only by `helix spectask open`"]
    if not project.config.repositories:
        return ["at once: the project has no repository, so no card can start"]
    stops = []
    if project.pause:
        stops.append(f"at once: {project.pause.reason} (`helix resume`)")
    if not project.config.auto_start:
        stops.append("in the backlog (`helix spectask start`, or `auto_start_backlog_tasks: true`)")
    limit = project.limit(Lane.REVIEW)
    then = f"; no new card begins while {limit} wait in review" if limit else ""
    for step, name, flag in (
        (Step.SPEC_GATE, "spec", ""),
        (Step.WORK_GATE, "implementation", " --implementation"),
    ):
        if project.gate(step) is Gate.HUMAN:
            stops.append(
                f"at the {name} gate (`helix spectask approve{flag}`, or `approvals.{name}: auto`){then}"
            )
    config = project.config
    by_hand = config.delivery is Delivery.PULL_REQUEST and not config.auto_merge
    if by_hand and config.repositories[0].remote:
        stops.append("in its pull request (merge it, or `auto_merge: true`)")
    return stops
