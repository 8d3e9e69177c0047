"""From a run in the log to what its agent is launched with."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from events.errors import HelixError
from orchestrator.autopilot.pricing import refuse_unpriced
from orchestrator.home import Home
from workers.agents.interface import Launch
from workers.jobs.attachments import attachments_dir
from workers.jobs.confinement import database_files
from workers.jobs.context import Job
from workers.jobs.desk import spool_dir


def private_folders(home: Home) -> tuple[Path, ...]:
    return home.runs, home.attachments, home.uploads


def launch_for(job: Job, folders: Sequence[Path], prompt: str, variables: dict[str, str]) -> Launch:
    """It makes nothing on disk."""
    home, settings, run = job.engine.home, job.engine.settings, job.run
    agent = job.config.agent(run.agent)
    if agent is None:
        raise HelixError(f'the project no longer has agent "{run.agent}"')
    refuse_unpriced(job.config, [agent.name], "this card's agent")
    asked_seconds = job.terms.timeout_seconds if job.terms else None
    return Launch(
        agent=replace(agent, model=run.model or agent.model),
        effort=run.effort,
        stage=run.stage.value,
        card_id=job.card.id,
        card_name=job.card.name,
        run_id=run.id,
        attempt=run.attempt,
        prompt=prompt,
        conversation=job.card.conversation_of(run.agent),
        worktree=folders[0],
        beside=tuple(folders[1:]),
        attachments_dir=attachments_dir(job),
        spec_dir=home.spec_dir(job.card.id),
        spool_dir=spool_dir(job),
        scratches=home.scratch,
        run_dir=job.folder,
        private=(*private_folders(home), *database_files(home, settings)),
        environment=job.environment | variables,
        timeout_seconds=asked_seconds or agent.timeout_seconds or settings.agent_timeout,
        silence_seconds=agent.silence_seconds or settings.agent_silence,
    )
