"""Giving a project its settings and its first cards, within a transaction."""

from graphlib import TopologicalSorter
from pathlib import Path

from msgspec.structs import replace

from events.config import ProjectConfig
from events.errors import HelixError
from events.projects import ProjectConfigured
from orchestrator.autopilot.pricing import refuse_unpriced
from orchestrator.domain.budget import review_card_budget
from orchestrator.domain.card import Card
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.git.places import as_folder, folder_of, places_of
from orchestrator.operations.cloning import refuse_a_mix
from orchestrator.operations.engine import Transaction
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore


def configure(
    transaction: Transaction, existing: Project | None, config: ProjectConfig, actor: str
) -> Project:
    refuse_a_mix(config)
    config = _with_names(transaction, existing, config)
    if existing is None:
        project_id = transaction.new_id("prj")
        transaction.append(project_id, 1, project_id, ProjectConfigured(config), actor)
        return transaction.board.project(project_id)
    if config != existing.config:
        _check_no_work_is_stranded(transaction, existing, config)
        _check_no_delivery_is_cut_short(transaction, existing, config)
        if config.budget != existing.config.budget:
            agents = [
                card.agent for card in queries.cards_of(transaction.board, existing.id) if not card.done
            ]
            refuse_unpriced(config, agents, "the agent of an unfinished card")
        transaction.record(existing, [ProjectConfigured(config)], actor)
        for card in queries.needing(transaction.board, Chore.BUDGET):
            if card.project_id == existing.id:
                transaction.record(card, review_card_budget(card, config.budget), actor, transaction.last)
    return existing


def _with_names(transaction: Transaction, existing: Project | None, config: ProjectConfig) -> ProjectConfig:
    """A name is a folder in cards' worktrees, so one of several repositories keeps it when it moves."""
    before = existing.config.repositories if existing else ()
    repositories = list(config.repositories)
    taken = {where.name.casefold() for where in repositories}
    for index, where in enumerate(repositories):
        if where.name or (len(repositories) == 1 and not where.id):
            continue
        hosted = transaction.board.directory().repositories.get(where.id) if where.id else None
        wish = as_folder(hosted.created.name) if hosted else folder_of(where.url)
        if len(before) == len(repositories) > 1 and not Path(before[index].url).exists():
            wish = before[index].name or wish
        name, number = wish, 1
        while name.casefold() in taken:
            number += 1
            name = f"{wish}-{number}"
        taken.add(name.casefold())
        repositories[index] = replace(where, name=name)
    return replace(config, repositories=tuple(repositories))


def _check_no_work_is_stranded(transaction: Transaction, project: Project, config: ProjectConfig) -> None:
    """A repository that has moved may be named anew. Any other change would misplace cards' worktrees."""
    before, after = places_of(project.config), places_of(config)
    left = [url for url in {p.url for p in before} - {p.url for p in after} if Path(url).exists()]
    if not left and [p.name for p in before if p.subfolder] == [p.name for p in after if p.subfolder]:
        return
    change = f"leave {left[0]}" if left else "add, drop or reorder repositories"
    for card in queries.every_card(transaction.board, project.id) if before else ():
        if card.run or card.stale_tree or card.holds_worktree:
            raise HelixError(
                f"the project cannot {change} while card {card.label} has a worktree there",
                f"with the service up, let it finish or run `helix spectask archive {card.number}`, "
                "which keeps its work",
            )


def _check_no_delivery_is_cut_short(
    transaction: Transaction, project: Project, config: ProjectConfig
) -> None:
    if config.delivery is project.config.delivery:
        return
    for card in queries.cards_of(transaction.board, project.id):
        if card.has_open_pull and not card.done:
            raise HelixError(
                f"`landing` cannot change while card {card.label} has an open pull request",
                "merge or close that first",
            )


def seed(transaction: Transaction, project: Project, tasks: tuple[Draft, ...], actor: str) -> list[Card]:
    """Adds the tasks that have no card yet, each numbered by its place in the file."""
    present = queries.every_card(transaction.board, project.id)
    by_key = {card.key: card for card in present if card.key}
    in_file = {task.key for task in tasks}
    # A task that has gained or lost its key is still the same card.
    unkeyed = [card for card in present if not card.errand and (not card.key or card.key not in in_file)]
    by_name = {card.name: card for card in unkeyed} | {
        card.first_name: card for card in unkeyed if card.first_name
    }
    cards: dict[str, Card] = {}
    new: dict[str, tuple[int, Draft]] = {}
    for task in tasks:
        if card := by_key.get(task.key) or by_name.pop(task.title, None):
            cards[task.key or task.title] = card
        else:
            new[task.key or task.title] = (len(new), task)
    first = transaction.board.next_number(len(new))
    order = TopologicalSorter({name: task.depends_on for name, (_, task) in new.items()}).static_order()
    for name in (name for name in order if name in new):
        place, task = new[name]
        number = first + place
        dependencies = [cards[other] for other in task.depends_on]
        cards[name] = add_card(transaction, project, task, actor, number=number, dependencies=dependencies)
    return [cards[name] for name in new]
