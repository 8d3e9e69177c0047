"""Where runs are done: what a host does before and after each. This is the service's own."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import structlog
from msgspec.structs import replace

from events.database import StoreError
from events.values import Outage
from orchestrator.domain.card import AGENT_STEPS, Card
from orchestrator.domain.project import Project
from orchestrator.domain.room import HERE
from orchestrator.domain.runs import Ending
from orchestrator.git import remotes
from orchestrator.git.disk import discard
from orchestrator.git.shelf import unshelve
from orchestrator.git.wire import RemoteError
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from workers.jobs.clearing import clear_worktree
from workers.jobs.context import Job
from workers.jobs.turns import one_at_a_time
from workers.leases import Leases
from workers.processes.supervision import StopSignal

STORE_RETRY_SECONDS = 1
OTHER_HOST_MS = 1000
"""By then the service knows what this host lacks."""
_OF_A_HOST = {Outage.MISSING_CLI, Outage.LOGIN, Outage.SANDBOX}

logger = structlog.get_logger()


def works_in_worktree(card: Card) -> bool:
    return card.step in AGENT_STEPS


class Station:
    label = "The service"

    def __init__(self, engine: Engine, leases: Leases, name: str = HERE) -> None:
        self.engine, self.leases, self.name = engine, leases, name
        self.doubt: Callable[[Project, str, bool], str] = lambda project, agent, sandbox: ""
        """In a fleet, looks again for what this host lacks for an agent, and tells the service."""

    @contextmanager
    def hosting(self, card: Card, project: Project, stop: StopSignal) -> Iterator[Job]:
        assert card.run
        job = Job(self.engine, card, project, card.run, stop)
        job.host_cannot_confine = lambda: bool(self._lack(job, sandbox=True))
        yield job
        job.remove_scratch()

    def prepare(self, job: Job) -> None:
        for place in job.places:
            remotes.refresh(place, may_push=self.name == HERE)
            if place.remote and place.start and not job.card.branch:
                remotes.mirror(place, place.start)
            elif place.remote and place.start and job.card.roamed:
                # This host may never have had it, and it may have been deleted since the card began.
                with suppress(RemoteError):
                    remotes.mirror(place, place.start)
        self._bring_work(job)

    def excuse(self, job: Job, ending: Ending) -> Ending:
        """What only this host lacks must not pause an agent on the others."""
        outage = ending.ended.outage
        if outage not in _OF_A_HOST and (outage or ending.wait_ms is None):
            return ending
        lack = self._lack(job, sandbox=False)
        return Ending(replace(ending.ended, outage=None), wait_ms=OTHER_HOST_MS) if lack else ending

    def _lack(self, job: Job, *, sandbox: bool) -> str:
        try:
            return self.doubt(job.project, job.run.agent, sandbox)
        except StoreError:
            return ""

    def record(self, job: Job, ending: Ending) -> None:
        """A finished run is paid for, so its result waits for a full disk or a locked database to clear."""
        reported = False
        while True:
            try:
                return runs.finish(job.engine, job.card.id, ending)
            except StoreError as error:
                if not reported:
                    logger.error("cannot record a run's result yet", error=error.message, hint=error.hint)
                if self.leases.closed:
                    return None
                reported = True
                time.sleep(STORE_RETRY_SECONDS)

    def _bring_work(self, job: Job) -> None:
        """Where another host ran the card last, its work is on the shelf."""
        if job.card.roamed and works_in_worktree(job.card):
            clear_worktree(self.engine, job.card.id, by_run=True)
            with one_at_a_time(job.card.id):
                moved = [unshelve(place.worktree(job.worktrees_root), place.base) for place in job.places]
            if any(moved):
                self._begin_afresh(job)

    def _begin_afresh(self, job: Job) -> None:
        """An agent's conversation is in its host's own files, and this host's drafts are out of date."""
        job.card.conversation = None
        discard(self.engine.home.spec_dir(job.card.id))
