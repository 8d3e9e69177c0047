"""The project that the autopilot's commands work on: the repository that the caller stands in."""

import itertools
from pathlib import Path

from msgspec.structs import replace

from events.config import AgentConfig, Limits, ProjectConfig, RepositoryConfig, Runtime
from events.errors import HelixError
from events.projects import ProjectConfigured
from orchestrator.domain.project import Project
from orchestrator.git.process import Git
from orchestrator.git.repository import open_repository, toplevel
from orchestrator.operations.engine import Transaction
from orchestrator.operations.naming import find_project, projects_here
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json, project_view
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard


def known_project(call: Call, board: SqlBoard, reference: str | None) -> Project | None:
    """None in a repository that has no project yet."""
    if reference or projects_here(board, call.folder):
        return find_project(board, reference, call.folder)
    _repository_here(call)
    return None


def project_here(call: Call, transaction: Transaction, reference: str | None) -> Project:
    """Makes one on the fly if the repository has none."""
    board = transaction.board
    if found := known_project(call, board, reference):
        return found
    config = config_on_the_fly(call)
    names = (config.name if number == 1 else f"{config.name}-{number}" for number in itertools.count(1))
    config = replace(config, name=next(name for name in names if not queries.projects_named(board, name)))
    project_id = transaction.new_id("prj")
    transaction.append(project_id, 1, project_id, ProjectConfigured(config), call.actor)
    return board.project(project_id)


def config_on_the_fly(call: Call) -> ProjectConfig:
    root = _repository_here(call)
    branch = _branch_here(call)
    if not branch:
        raise HelixError("no branch is checked out here", "switch to the branch that work should land on")
    open_repository(str(root)).tip(branch)
    return ProjectConfig(
        root.name,
        repositories=(RepositoryConfig(str(root), branch),),
        agents=(AgentConfig("codex", Runtime.CODEX),),
        limits=Limits(implementation=1),
    )


def check_branch(call: Call, project: Project) -> None:
    """Someone who stands on another branch would expect the work to build on that one, and land there."""
    if not project.config.repositories:
        raise HelixError(
            f'project "{project.config.name}" has no repository',
            "add `repository:` to the project file, and apply it again",
        )
    where = project.config.repositories[0]
    if not call.folder or str(toplevel(Path(call.folder))) != where.url:
        return
    if (branch := _branch_here(call)) != where.branch:
        other = f", or make {branch} the base with `helix project base {branch}`" if branch else ""
        raise HelixError(
            f"you are on {branch or 'a detached HEAD'}, and the base is {where.branch}: nothing was built",
            f"go back with `git switch {where.branch}`{other}",
        )


@operation
def set_base(call: Call, branch: str, project: str | None = None) -> Json:
    with call.engine.write() as transaction:
        found = find_project(transaction.board, project, call.folder)
        if not found.config.repositories:
            raise HelixError(f'project "{found.config.name}" has no repository')
        first, *others = found.config.repositories
        open_repository(first.url).tip(branch)
        config = replace(found.config, repositories=(replace(first, branch=branch), *others))
        transaction.record(found, [ProjectConfigured(config)] if config != found.config else [], call.actor)
    return project_view(found)


def _repository_here(call: Call) -> Path:
    root = toplevel(Path(call.folder)) if call.folder else None
    if root is None:
        raise HelixError(
            "this folder is not in a git repository", "go into one, or name a project with --project"
        )
    return root


def _branch_here(call: Call) -> str:
    head = Git(Path(call.folder or "."))("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).text
    return head.removeprefix("refs/heads/")
