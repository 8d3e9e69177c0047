"""With no `verify` set we pick the check, so we try it on the untouched base before any agent is paid."""

from events.projects import BaseChecked
from orchestrator.domain.pauses import pause_project
from orchestrator.git.places import bases_of, places_of, tips_of
from orchestrator.operations import runs
from workers.jobs.context import Job
from workers.jobs.turns import one_at_a_time
from workers.jobs.verify import verify


def check_base(job: Job) -> str | None:
    """Gives why no agent may start, having paused the project."""
    if job.config.verify is not None or job.project.base_checked:
        return None
    with one_at_a_time(job.project.id, job.stop):
        with job.engine.read() as board:
            project = board.project(job.project.id)
        if project.base_checked:
            return None
        if project.pause:
            return "The project was paused"
        places = places_of(job.config)
        base = bases_of(places)
        result = verify(job, *tips_of(places))
        if not result.problem:
            runs.change_project(job.engine, project.id, lambda _: [BaseChecked(result.command)])
            return None
        reason = (
            f"`verify` is not set, and the usual check fails on the untouched {base} "
            f"({result.problem}; see `helix logs {job.card.number}`). "
            f"Mend {base} or set `verify`, then run `helix resume`"
        )
        runs.change_project(job.engine, project.id, lambda current: pause_project(current, reason))
        return reason
