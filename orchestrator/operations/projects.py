"""Operations on whole projects."""

from orchestrator.domain import commands, pauses
from orchestrator.operations.naming import find_projects
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json, project_view
from orchestrator.projections import queries


@operation
def listing(call: Call) -> list[Json]:
    with call.engine.read() as board:
        return [
            project_view(project) | {"cards": queries.status_counts(board, project.id)}
            for project in queries.projects(board)
        ]


@operation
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
