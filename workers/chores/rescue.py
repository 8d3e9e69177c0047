"""Ends, in the log, every run whose worker is gone. That costs the card no attempt."""

from events.cards import RunEnded
from events.errors import HelixError
from events.values import Outcome, Stage
from orchestrator.domain.runs import Ending
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.agents.launch import salvage, tidy_worktree
from workers.jobs.context import Job
from workers.jobs.landing import already_landed
from workers.leases import Leases

EVERY_SECONDS = 2
LOST = "Its worker died during the run"


def rescue(engine: Engine, leases: Leases) -> float:
    with engine.read() as board:
        claimed = [
            (card.id, card.run.id) for card in queries.with_runs(board) if card.run and card.run.worker
        ]
    for card_id, run_id in claimed:
        with leases.hold(run_id) as stop:
            if stop is None:
                continue
            with engine.read() as board:
                card = board.card(card_id)
                project = board.project(card.project_id)
            if card.run and card.run.id == run_id:
                job = Job(engine, card, project, card.run, stop)
                runs.finish(engine, card_id, _what_became_of(job))
                job.remove_scratch()
    return EVERY_SECONDS


def _what_became_of(job: Job) -> Ending:
    run = job.run
    lost = Ending(RunEnded(run.id, Outcome.INTERRUPTED, LOST))
    try:
        if run.stage is Stage.LAND:
            return already_landed(job) or lost
        agent = job.config.agent(run.agent)
        if agent is None or not job.log.exists():
            return lost
        tidy_worktree(job.engine.home.worktree(job.card.id))
        report = salvage(agent, job.folder, job.card.conversation, job.environment)
        last_output = int(job.log.stat().st_mtime * 1000)
    except (HelixError, OSError):
        # The next run meets the same fault, and reports it.
        return lost
    agent_ms = max(last_output - (run.launched_at or last_output), 0)
    return Ending(
        RunEnded(run.id, Outcome.INTERRUPTED, LOST, None, agent_ms, report.usage, report.conversation)
    )
