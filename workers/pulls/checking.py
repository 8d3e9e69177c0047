"""Runs `verify` for an integration branch, which is no card's run."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import structlog

from events.cards import CardCreated
from events.event import Event
from events.values import Branching, Priority, Stage
from orchestrator.domain.card import Card, Run
from orchestrator.domain.evolve import new_card
from orchestrator.domain.project import Project
from orchestrator.operations.engine import Engine
from workers.jobs.confinement import first_sandboxed
from workers.jobs.context import Job, UnloggedJob
from workers.processes.supervision import StopSignal

CLOSING_SECONDS = 0.1

logger = structlog.get_logger()


class _BranchJob(UnloggedJob):
    def note(self, *events: Event) -> None:
        logger.warning("verify is flaky on an integration branch", project_id=self.project.id)


@contextmanager
def branch_job(
    engine: Engine, project: Project, branching: Branching | None, cards: Sequence[Card]
) -> Iterator[Job]:
    """Confined as a landing is, and also if any of the branch's `cards` was built in a sandbox."""
    now = engine.clock()
    created = CardCreated(project.id, 0, "", "", Priority.MEDIUM, "", branching=branching)
    card = new_card(f"branch_{project.id}", created, now, "")
    if agent := first_sandboxed(project.config.agent(each.built_with) for each in cards):
        card.built_with = agent.name
    run, stop, ended = Run(engine.new_id("run"), Stage.LAND, 1, "", 0, now), StopSignal(), threading.Event()

    def stop_with_the_service() -> None:
        while not ended.wait(CLOSING_SECONDS):
            if engine.live.closing:
                stop.set()

    job = _BranchJob(engine, card, project, run, stop)
    job.folder.mkdir(parents=True, exist_ok=True)
    threading.Thread(target=stop_with_the_service, name="branch-check", daemon=True).start()
    try:
        yield job
    finally:
        ended.set()
        job.remove_scratch()
