"""Ends, in the log, every run whose worker is gone. That costs the card no attempt."""

import os
from contextlib import suppress

import psutil
import structlog

from events import log
from events.cards import AgentLaunched, RunEnded
from events.errors import HelixError
from events.values import Outcome, Stage
from orchestrator.domain.runs import Ending
from orchestrator.git.side_by_side import remove_scratch_trees
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.agents.launch import salvage, tidy_worktree
from workers.guardian import GRACE_SECONDS
from workers.jobs.context import Job
from workers.jobs.landing import already_landed
from workers.leases import Leases
from workers.processes.environment import RUN_MARKER
from workers.processes.tree import end_marked

EVERY_SECONDS = 1
LOST = "Its worker died during the run"
CLOCK_SLACK_MS = 2000
"""Linux gives a process's age from a boot time in whole seconds."""

logger = structlog.get_logger()


def rescue(engine: Engine, leases: Leases) -> float:
    with engine.read() as board:
        claimed = [
            (card.id, card.run.id) for card in queries.with_runs(board) if card.run and card.run.worker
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
                job = Job(engine, card, project, card.run, stop)
                _end_agent(job)
                _remove_verify_tree(job)
                runs.finish(engine, card_id, _what_became_of(job))
                job.remove_scratch()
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
    run = job.run
    lost = Ending(RunEnded(run.id, Outcome.INTERRUPTED, LOST))
    try:
        if run.stage is Stage.LAND:
            return already_landed(job) or lost
        agent = job.config.agent(run.agent)
        if agent is None or not job.log.exists():
            return lost
        for place in job.places:
            tidy_worktree(place.under(job.worktrees_root))
        report = salvage(agent, job.folder, job.card.conversation_of(run.agent), job.environment)
        last_alive = job.engine.home.last_alive(job.card.id, run.id)
    except (HelixError, OSError):
        # The next run meets the same fault, and reports it.
        return lost
    except Exception:
        # Raising would leave this run, and every one after it, unrescued for good.
        logger.exception("could not read what a lost run left", card_id=job.card.id, run_id=run.id)
        return lost
    agent_ms = max(last_alive - (run.launched_at or last_alive), 0)
    return Ending(
        RunEnded(run.id, Outcome.INTERRUPTED, LOST, None, agent_ms, report.usage, report.conversation)
    )
