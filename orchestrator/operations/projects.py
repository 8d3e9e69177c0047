"""Operations on whole projects."""

from collections import Counter

from events.values import Status
from orchestrator.domain import commands, pauses
from orchestrator.domain.ids import agent_id
from orchestrator.domain.project import Project
from orchestrator.domain.status import COLUMNS
from orchestrator.operations.access import find_organization
from orchestrator.operations.naming import find_project, find_projects, in_reach
from orchestrator.operations.registry import Call, operation, shared
from orchestrator.operations.views import Json, project_view
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard


@shared
def listing(call: Call) -> list[Json]:
    with call.engine.read() as board:
        if call.organization and not call.owner:
            find_organization(board, call.organization)
        return [_with_counts(board, project) for project in in_reach(board, queries.projects(board))]


@shared
def get(call: Call, project: str | None = None) -> Json:
    with call.engine.read() as board:
        return _with_counts(board, find_project(board, project, call.folder))


def _with_counts(board: SqlBoard, project: Project) -> Json:
    counts = queries.status_counts(board, project.id)
    columns = Counter[str]()
    for status, count in counts.items():
        columns[COLUMNS[status]] += count
    stats = {
        "total_tasks": columns.total(),
        "completed_tasks": columns["done"],
        "in_progress_tasks": columns["implementation"],
        "backlog_tasks": columns["backlog"],
        "planning_tasks": columns["planning"],
        "pending_review_tasks": counts.get(Status.SPEC_REVIEW, 0)
        + counts.get(Status.IMPLEMENTATION_REVIEW, 0),
    }
    organization = board.directory().organizations[project.config.organization_id].name
    more = {
        "organization": organization,
        "next_task_number": board.next_number(),
        "cards": counts,
        "stats": stats,
    }
    return project_view(project) | more


@shared
def agents(call: Call, project: str | None = None) -> list[Json]:
    """Each project's declared agents, its default first."""
    with call.engine.read() as board:
        return [
            {
                "id": agent_id(found.id, agent.name),
                "name": agent.name,
                "project_id": found.id,
                "project": found.config.name,
                "default": agent is found.config.agents[0],
                "runtime": agent.runtime,
                "model": agent.model or "",
                "provider": agent.provider,
                "credentials": "subscription" if agent.subscription else "api_key",
            }
            for found in find_projects(board, project, None)
            for agent in found.config.agents
        ]


@shared
def set_paused(
    call: Call, paused: bool, project: str | None = None, every: bool = False, reason: str = ""
) -> list[Json]:
    """Gives each project concerned, and whether it changed. Resuming lifts its agents' pauses too."""
    commands.check_length("reason", reason)
    reason = f"{call.actor} paused it" + (f" ({reason})" if reason else "")
    results = []
    with call.engine.write() as transaction:
        for found in find_projects(transaction.board, project, None if every else call.folder):
            events = pauses.pause_project(found, reason) if paused else pauses.resume_project(found)
            transaction.record(found, events, call.actor)
            results.append({"id": found.id, "name": found.config.name, "changed": bool(events)})
    return results


@operation
def pull(call: Call) -> None:
    """Schedules every project afresh, as when the service starts or the projections have been replaced."""
    with call.engine.write() as transaction:
        for project in queries.projects(transaction.board):
            transaction.concerns(project.id)
