"""Applying a project file: atomic, idempotent, and the whole truth for the project's settings."""

from graphlib import TopologicalSorter
from pathlib import Path

from msgspec import structs

from events.config import Gate, ProjectConfig, RepositoryConfig
from events.errors import HelixError
from events.projects import ProjectConfigured
from orchestrator.autopilot.pricing import has_agent_gate, refuse_unpriced
from orchestrator.domain.budget import review_card_budget
from orchestrator.domain.card import Card, Lane, Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.git.repository import open_repository
from orchestrator.operations.engine import Transaction
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json
from orchestrator.project_file.reading import read_project_file
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore
from orchestrator.stacks import usual_check


@operation
def apply(call: Call, text: str, source: str, folder: str, installed: tuple[str, ...] = ()) -> Json:
    """`installed` names the vendors' CLIs that the caller has."""
    file = read_project_file(text, source=source, folder=Path(folder))
    with call.engine.read() as board:
        config = _with_repositories_checked(file.config, queries.project_named(board, file.config.name))
    config = _with_a_reviewer(config, installed)
    with call.engine.write() as transaction:
        existing = queries.project_named(transaction.board, config.name)
        project = _configure(transaction, existing, config, call.actor)
        added = _seed(transaction, project, file.tasks, call.actor) if file.tasks else 0
    return {
        "project_id": project.id,
        "name": config.name,
        "created": existing is None,
        "cards_added": added,
        "notices": [*file.notices, *_verify_notices(config), *_review_notices(project)],
        "stops": _stops(project),
    }


def _with_repositories_checked(config: ProjectConfig, existing: Project | None) -> ProjectConfig:
    """With no branch named, the base is the one that was checked out at the first apply."""
    known = (
        {repository.url: repository.branch for repository in existing.config.repositories} if existing else {}
    )
    repositories = []
    for given in config.repositories:
        repository = open_repository(given.url)
        url = str(repository.path)
        branch = given.branch or known.get(url) or repository.current_branch()
        if not branch:
            raise HelixError(f"{url} has no branch checked out", "name the base in `repository.branch`")
        repository.tip(branch)
        repositories.append(RepositoryConfig(url, branch))
    return structs.replace(config, repositories=tuple(repositories))


def _with_a_reviewer(config: ProjectConfig, installed: tuple[str, ...]) -> ProjectConfig:
    if config.approvals.reviewer or not has_agent_gate(config):
        return config
    reviewer = config.other_vendor("", installed)
    refuse_unpriced(config, [reviewer], "the reviewer", "name another in `approvals.reviewer`")
    return structs.replace(config, approvals=structs.replace(config.approvals, reviewer=reviewer))


def _configure(
    transaction: Transaction, existing: Project | None, config: ProjectConfig, actor: str
) -> Project:
    if existing is None:
        project_id = transaction.new_id("prj")
        transaction.append(project_id, 1, project_id, ProjectConfigured(config), actor)
        return transaction.board.project(project_id)
    if config != existing.config:
        _check_no_work_is_stranded(transaction, existing, config)
        if config.budget != existing.config.budget:
            present = queries.cards_of(transaction.board, existing.id)
            agents = [card.agent for card in present if not card.done]
            refuse_unpriced(config, agents, "the agent of an unfinished card")
        transaction.record(existing, [ProjectConfigured(config)], actor)
        for card in queries.needing(transaction.board, Chore.BUDGET):
            if card.project_id == existing.id:
                transaction.record(card, review_card_budget(card, config.budget), actor, transaction.last)
    return existing


def _check_no_work_is_stranded(transaction: Transaction, project: Project, config: ProjectConfig) -> None:
    """A repository that has moved may be named anew. One that is still there must hold no work."""
    left = {r.url for r in project.config.repositories} - {r.url for r in config.repositories}
    if not any(Path(url).exists() for url in left):
        return
    for card in queries.cards_of(transaction.board, project.id):
        if card.run or card.stale_tree or (card.begun and not card.done):
            raise HelixError(
                f"the project cannot leave {left.pop()} while card {card.label} has a worktree there",
                f"with the service up, let it finish or run `helix spectask move {card.number} backlog`",
            )


def _seed(transaction: Transaction, project: Project, tasks: tuple[Draft, ...], actor: str) -> int:
    """Adds the tasks that have no card yet, each numbered by its place in the file."""
    present = queries.cards_of(transaction.board, project.id)
    by_key = {card.key: card for card in present if card.key}
    in_file = {task.key for task in tasks}
    # A task that has gained or lost its key is still the same card.
    by_name = {card.name: card for card in present if not card.key or card.key not in in_file}
    cards: dict[str, Card] = {}
    new: dict[str, tuple[int, Draft]] = {}
    first = transaction.board.next_number()
    for task in tasks:
        if card := by_key.get(task.key) or by_name.pop(task.title, None):
            cards[task.key or task.title] = card
        else:
            new[task.key or task.title] = (first + len(new), task)
    order = TopologicalSorter({name: task.depends_on for name, (_, task) in new.items()}).static_order()
    for name in (name for name in order if name in new):
        number, task = new[name]
        dependencies = [cards[other] for other in task.depends_on]
        cards[name] = add_card(transaction, project, task, actor, number=number, dependencies=dependencies)
    return len(new)


def _verify_notices(config: ProjectConfig) -> list[str]:
    if config.verify is not None or not config.repositories:
        return []
    if check := usual_check(Path(config.repositories[0].url)):
        return [f"`verify` is not set, so work must pass the usual check before it lands: {check}"]
    return ["`verify` is not set and no usual check was found, so approved work lands unchecked"]


def _review_notices(project: Project) -> list[str]:
    if not has_agent_gate(project.config):
        return []
    reviewer, builder = project.agent_name(project.config.approvals.reviewer), project.agent_name("")
    whose = "its own work, in a fresh conversation" if reviewer == builder else f"the work of {builder}"
    return [f"at an `agent` gate, {reviewer} reviews {whose}; after two rejections a person decides"]


def _stops(project: Project) -> list[str]:
    """Where a board that is left alone will wait for a person."""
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
    return stops
