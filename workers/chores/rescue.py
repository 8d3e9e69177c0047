"""Ends, in the log, every run of this host whose worker is gone. That costs the card no attempt."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import structlog
from msgspec.structs import replace

from events import log
from events.cards import AgentLaunched, RunEnded
from events.errors import HelixError
from events.values import Outcome, Stage
from orchestrator.domain.runs import Ending
from orchestrator.git.side_by_side import remove_scratch_trees
from orchestrator.projections import queries
from workers.agents.launch import salvage
from workers.agents.placeholders import tidy_worktree
from workers.guardian import GRACE_SECONDS
from workers.jobs.context import Job
from workers.jobs.landing import already_landed
from workers.jobs.station import Station
from workers.processes.environment import RUN_MARKER
from workers.processes.tree import end_marked

EVERY_SECONDS = 1
LOST = "Its worker died during the run"
CLOCK_SLACK_MS = 2000
"""Linux gives a process's age from a boot time in whole seconds."""

logger = structlog.get_logger()


def rescue(station: Station) -> float:
    engine, leases = station.engine, station.leases
    with engine.read() as board:
        claimed = [
            (card.id, card.run.id)
            for card in queries.with_runs(board, station.name)
            if card.run and card.run.worker
        ]
    for card_id, run_id in claimed:
        with leases.hold(run_id) as stop:
            if stop is None:
                with suppress(OSError):
                    os.utime(engine.home.run_dir(card_id, run_id))
                continue
            with engine.read() as board:
                card = board.card(card_id)
                project = board.project(card.project_id)
            if card.run and card.run.id == run_id:
                with station.hosting(card, project, stop) as job:
                    _end_agent(job)
                    _remove_verify_tree(job)
                    station.record(job, _what_became_of(job))
    return EVERY_SECONDS


def _end_agent(job: Job) -> None:
    """An agent that has dropped its environment carries no marker, but the log has its process id."""
    with job.engine.read() as board:
        launches = list(
            log.read(board.db, stream=job.card.id, after=job.run.position, types=["AgentLaunched"])
        )
    for recorded in launches:
        assert isinstance(recorded.event, AgentLaunched)
        with suppress(psutil.Error):
            # A process that was born at another time is a stranger, which has been given the same id.
            born = psutil.Process(recorded.event.pid).create_time() * 1000
            if job.run.dispatched_at - CLOCK_SLACK_MS < born < recorded.at + CLOCK_SLACK_MS:
                end_marked(RUN_MARKER, job.run.id, GRACE_SECONDS, session=recorded.event.pid)


def _remove_verify_tree(job: Job) -> None:
    with suppress(HelixError, OSError):
        remove_scratch_trees(job.places, job.verify_root)


def _what_became_of(job: Job) -> Ending:
    lost = Ending(RunEnded(job.run.id, Outcome.INTERRUPTED, LOST))
    with _despite_faults(job):
        if job.run.stage is Stage.LAND:
            return already_landed(job) or lost
        for place in job.places if job.log.exists() else ():
            tidy_worktree(place.under(job.worktrees_root))
    return spending_of(job, lost)


def spending_of(job: Job, lost: Ending) -> Ending:
    """Adds what the run's transcript shows that it spent."""
    run, agent = job.run, job.config.agent(job.run.agent)
    with _despite_faults(job):
        if agent and run.stage is not Stage.LAND and job.log.exists():
            report = salvage(agent, job.folder, job.card.conversation_of(run.agent), job.environment)
            last_alive = job.engine.home.last_alive(job.card.id, run.id)
            agent_ms = max(last_alive - (run.launched_at or last_alive), 0)
            return Ending(
                replace(lost.ended, agent_ms=agent_ms, usage=report.usage, conversation=report.conversation)
            )
    return lost


@contextmanager
def _despite_faults(job: Job) -> Iterator[None]:
    try:
        yield
    except (HelixError, OSError):
        # The next run meets the same fault, and reports it.
        pass
    except Exception:
        # Raising would leave this run, and every one after it, unrescued for good.
        logger.exception("could not read what a lost run left", card_id=job.card.id, run_id=job.run.id)
