"""A project's repositories, and those that the home hosts."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from events.config import ProjectConfig, RepositoryConfig
from events.database import InDoubt
from events.directory import RepositoryHosted
from events.errors import HelixError, NotFound
from orchestrator.domain import ids
from orchestrator.domain.commands import check_length, clean_label
from orchestrator.domain.directory import Hosted
from orchestrator.domain.project import Project
from orchestrator.domain.times import stamp
from orchestrator.git.hosting import create_repository
from orchestrator.operations import access
from orchestrator.operations.configuring import configure
from orchestrator.operations.homes import need_the_services_home
from orchestrator.operations.naming import find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, repository_id_of


@shared
def of_project(call: Call, project: str | None = None) -> list[Json]:
    """The primary one comes first."""
    with call.engine.read() as board:
        found = find_project(board, project, call.folder)
        hosted = board.directory().repositories
    return [
        _hosted_view(call, hosted[where.id]) if where.id in hosted else _external_view(found, where)
        for where in found.config.repositories
    ]


@contextmanager
def new_hosted(
    call: Call, name: str, repo_type: str, branch: str, files: Mapping[str, str]
) -> Iterator[RepositoryConfig]:
    """The repository is made before the block records it, and removed if that fails."""
    need_the_services_home(call.engine, "hosted repositories")
    repository_id = ids.repository_id(repo_type, name, call.engine.new_id("repo"))
    path = call.engine.home.hosted(repository_id)
    try:
        create_repository(path, branch, files or {"README.md": f"# {name}\n"})
        yield RepositoryConfig(str(path), branch, repository_id)
    except InDoubt:
        # The log may name it.
        raise
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise


@shared
def host(
    call: Call,
    name: str,
    description: str = "",
    repo_type: str = "code",
    default_branch: str = "main",
    files: dict[str, str] | None = None,
    project: str = "",
) -> Json:
    name, repo_type = clean_label(name, "repository's name"), clean_label(repo_type, "repository's type")
    check_length("description", description)
    check_length("branch", default_branch, 200)
    with (
        new_hosted(call, name, repo_type, default_branch, files or {}) as where,
        call.engine.write() as transaction,
    ):
        board = transaction.board
        owner = find_project(board, project, None) if project else None
        organization = access.find_organization(
            board, call.organization or (owner.config.organization_id if owner else "")
        )
        if owner and owner.config.organization_id != organization.id:
            raise HelixError(f'project "{owner.config.name}" is not in {organization.name}')
        hosted = RepositoryHosted(where.id, organization.id, name, description, repo_type, default_branch)
        transaction.record_in_directory(hosted, call.actor)
        if owner:
            configure(
                transaction, owner, _with(owner.config, (*owner.config.repositories, where)), call.actor
            )
        return _hosted_view(call, board.directory().repositories[where.id])


@shared
def arrange(
    call: Call, project: str, repository: str, action: Literal["primary", "attach", "detach"]
) -> None:
    with call.engine.write() as transaction:
        found = find_project(transaction.board, project, None)
        attached = {repository_id_of(where): where for where in found.config.repositories}
        if action == "attach" and repository not in attached:
            hosted = transaction.board.directory().repositories.get(repository)
            if hosted is None or hosted.created.organization_id != found.config.organization_id:
                raise NotFound(f'the organisation hosts no repository "{repository}"')
            path = str(call.engine.home.hosted(repository))
            attached[repository] = RepositoryConfig(path, hosted.created.default_branch, repository)
        elif repository not in attached:
            raise HelixError("repository not attached to this project")
        elif action == "primary":
            attached = {repository: attached[repository]} | attached
        elif action == "detach":
            del attached[repository]
        configure(transaction, found, _with(found.config, tuple(attached.values())), call.actor)


def _with(config: ProjectConfig, repositories: tuple[RepositoryConfig, ...]) -> ProjectConfig:
    return replace(config, repositories=repositories)


def _hosted_view(call: Call, hosted: Hosted) -> Json:
    created = hosted.created
    return {
        "id": created.repository_id,
        "name": created.name,
        "description": created.description,
        "owner_id": ids.actor_id(hosted.created_by),
        "organization_id": created.organization_id,
        "repo_type": created.repo_type,
        "status": "active",
        "clone_url": str(call.engine.home.hosted(created.repository_id)),
        "default_branch": created.default_branch,
        "is_external": False,
        "created_at": stamp(hosted.created_at),
        "updated_at": stamp(hosted.created_at),
    }


def _external_view(project: Project, where: RepositoryConfig) -> Json:
    return {
        "id": repository_id_of(where),
        "name": Path(where.url).name.removesuffix(".git"),
        "description": "",
        "owner_id": ids.actor_id(project.created_by),
        "organization_id": project.config.organization_id,
        "repo_type": "code",
        "status": "active",
        "clone_url": where.remote or where.url,
        "default_branch": where.branch,
        "is_external": True,
        "created_at": stamp(project.created_at),
        "updated_at": stamp(project.updated_at),
    }
