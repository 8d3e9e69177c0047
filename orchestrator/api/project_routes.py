"""Projects, their repositories, the samples and the organisations."""

import os
from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel

from orchestrator.api.calling import Caller, json, within
from orchestrator.operations import applying, editing, forking, organizations, projects, repositories

router = APIRouter(tags=["projects"])


class Application(BaseModel):
    """`spec` is that of a project file. Its paths must be absolute."""

    name: str = ""
    spec: dict[str, Any]
    organization_id: str | None = None


class NewRepository(BaseModel):
    """It belongs to whoever makes it, so `owner_id` is accepted and not used."""

    name: str
    description: str | None = None
    repo_type: str | None = None
    owner_id: str | None = None
    organization_id: str | None = None
    project_id: str | None = None
    is_external: Literal[False] | None = None
    default_branch: str | None = None
    initial_files: dict[str, str] | None = None


class Fork(BaseModel):
    sample_project_id: str
    project_name: str | None = None
    description: str | None = None
    organization_id: str | None = None


@router.get("/organizations")
def list_organizations(call: Caller) -> Response:
    """The caller's organisations, with their members."""
    return json(organizations.listing(call))


@router.get("/projects")
def list_projects(call: Caller, organization_id: str = "") -> Response:
    """The projects of one organisation, or of all the caller's."""
    return json(projects.listing(within(call, organization_id)))


@router.put("/projects/apply")
def apply_project(call: Caller, given: Application) -> Response:
    """Create or update a project, as `helix apply` does."""
    document = {"kind": "Project", "metadata": {"name": given.name}, "spec": given.spec}
    text = msgspec.json.format(msgspec.json.encode(document)).decode()
    return json(applying.apply(within(call, given.organization_id), text, "request", os.sep))


@router.get("/projects/{project_id}")
def get_project(call: Caller, project_id: str) -> Response:
    """One project."""
    return json(projects.get(call, project_id))


@router.get("/projects/{project_id}/labels")
def project_labels(call: Caller, project_id: str) -> Response:
    """Every label that a card on the board has."""
    return json(editing.labels(call, project_id))


@router.get("/projects/{project_id}/repositories")
def project_repositories(call: Caller, project_id: str) -> Response:
    """A project's repositories, the primary one first."""
    return json(repositories.of_project(call, project_id))


@router.put("/projects/{project_id}/repositories/{repository_id}/{action}")
def arrange_repository(
    call: Caller, project_id: str, repository_id: str, action: Literal["primary", "attach", "detach"]
) -> Response:
    """Make a repository the primary one, attach a hosted one, or detach one."""
    repositories.arrange(call, project_id, repository_id, action)
    done = {"primary": "is now the primary one", "attach": "is attached", "detach": "is detached"}
    return json({"message": f"The repository {done[action]}"})


@router.post("/git/repositories", status_code=201)
def host_repository(call: Caller, given: NewRepository) -> Response:
    """Make a repository in the Helix home, and attach it if a project is named."""
    hosted = repositories.host(
        within(call, given.organization_id),
        given.name,
        given.description or "",
        given.repo_type or "code",
        given.default_branch or "main",
        given.initial_files,
        given.project_id or "",
    )
    return json(hosted, 201)


@router.get("/sample-projects/simple")
def list_samples(call: Caller, category: str = "", difficulty: str = "") -> Response:
    """The sample projects."""
    return json(forking.listing(call, category, difficulty))


@router.post("/sample-projects/simple/fork")
def fork_sample(call: Caller, given: Fork) -> Response:
    """Make a project, with a hosted repository and cards, from a sample."""
    call = within(call, given.organization_id)
    return json(
        forking.fork(call, given.sample_project_id, given.project_name or "", given.description or "")
    )
