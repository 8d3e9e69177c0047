"""The RQ job: claim a run, do it, and record how it ended, whatever happens."""

import errno
import shutil
from collections.abc import Callable
from contextlib import suppress

import structlog
from msgspec.structs import replace

from events.cards import CardLanded
from events.config import Delivery
from events.database import StoreError
from events.errors import HelixError
from events.values import Outcome, Stage
from orchestrator.domain.pauses import pause_project
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import first_line
from orchestrator.forges.interface import ForgeError
from orchestrator.git.wire import RemoteError
from orchestrator.operations import runs
from workers.jobs.context import Job, Paused, Stopped, Unfit
from workers.jobs.landing import land
from workers.jobs.proposing import bring_in_pushed_commits, propose
from workers.jobs.stages import agent_job_for
from workers.jobs.station import OTHER_HOST_MS, Station
from workers.prompts.render import BrokenTemplate

LAPSED = "Its host was out of touch with the database for too long"
MACHINE_RETRY_MS = 10_000
LOW_DISK_BYTES = 1 << 20
_MACHINE_ERRORS = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.EAGAIN,
    errno.EROFS,
}

logger = structlog.get_logger()


def perform(station: Station, card_id: str, run_id: str, worker: str) -> None:
    leases = station.leases
    # The lease comes before the claim, so a claimed run with no lease is always a dead one.
    with structlog.contextvars.bound_contextvars(card_id=card_id, run_id=run_id), leases.hold(run_id) as stop:
        try:
            claimed = stop and runs.claim(station.engine, card_id, run_id, worker, station.name)
        except StoreError as error:
            logger.error("could not claim a run; it will be enqueued again", error=error.message)
            return
        if not stop or not claimed:
            return
        with station.hosting(*claimed, stop) as job:
            agent_run = None if job.run.stage is Stage.LAND else agent_job_for(job)
            ending = _attempt(station, job, agent_run.perform if agent_run else lambda: _land(job))
            if agent_run:
                ending = agent_run.with_spending(ending)
            station.record(job, ending)
            with suppress(OSError):
                if agent_run and ending.result:
                    agent_run.after_success()


def _land(job: Job) -> Ending:
    by_pull_request = job.places[0].remote and job.config.delivery is Delivery.PULL_REQUEST
    return propose(job) if by_pull_request else land(job)


def _attempt(station: Station, job: Job, work: Callable[[], Ending]) -> Ending:
    try:
        job.folder.mkdir(parents=True, exist_ok=True)
        station.prepare(job)
        if job.run.stage is Stage.IMPLEMENT and job.card.repair:
            bring_in_pushed_commits(job)
        ending = work()
    except Paused as why:
        return job.ending(Outcome.INTERRUPTED, str(why))
    except Unfit as why:
        return replace(job.ending(Outcome.INTERRUPTED, str(why)), wait_ms=OTHER_HOST_MS)
    except Stopped:
        # If it was a person who stopped the card, the log knows, and records that instead.
        why_not = (
            LAPSED if station.leases.has_lapsed(job.run.id) else f"{station.label} stopped during the run"
        )
        return job.ending(Outcome.INTERRUPTED, why_not)
    except BrokenTemplate as error:
        ending = _pause_for(job, f"{error.message}; {error.hint}, then run `helix resume`")
    except (RemoteError, ForgeError) as error:
        ending = _wait_for_the_remote(job, error)
    except (HelixError, OSError) as error:
        hint = error.hint if isinstance(error, HelixError) else None
        ending = job.ending(Outcome.FAILED, f"{error}\n{hint or ''}".strip())
        if isinstance(error, StoreError) or getattr(error, "errno", None) in _MACHINE_ERRORS:
            ending = _not_its_fault(ending)
    except Exception as error:
        logger.exception("a run failed inside Helix")
        ending = job.ending(Outcome.FAILED, f"Helix itself failed: {error!r}")
    # The guardian may have ended the agent, and then neither its failure nor its success is its own.
    if station.leases.has_lapsed(job.run.id) and not isinstance(ending.result, CardLanded):
        ending = job.ending(Outcome.INTERRUPTED, LAPSED)
    ending = station.excuse(job, ending)
    if ending.ended.outcome in (Outcome.FAILED, Outcome.REFUSED) and _disk_is_full(job):
        ending = _not_its_fault(ending, "The disk is full. ")
    if ending.ended.outcome is not Outcome.SUCCEEDED or job.run.stage is Stage.LAND:
        with suppress(OSError):
            job.say(first_line(ending.ended.detail))
    return ending


def _wait_for_the_remote(job: Job, error: HelixError) -> Ending:
    wait_ms = round(job.engine.settings.pull_poll * 1000)
    if isinstance(error, ForgeError) and error.retry_at:
        wait_ms = max(wait_ms, error.retry_at - job.engine.clock())
    detail = f"{error.message} ({error.hint})" if error.hint else error.message
    return replace(job.ending(Outcome.INTERRUPTED, detail), wait_ms=wait_ms)


def _pause_for(job: Job, reason: str) -> Ending:
    ending = job.ending(Outcome.INTERRUPTED, reason)
    try:
        runs.change_project(job.engine, job.project.id, lambda project: pause_project(project, reason))
    except StoreError:
        return _not_its_fault(ending)
    return ending


def undelivered(job: Job, ending: Ending, error: Exception, why: str) -> Ending:
    """For a run whose work did not reach the service. What would fail again must use up attempts."""
    failed = Ending(replace(ending.ended, outcome=Outcome.FAILED, detail=f"{why}: {error}"))
    passing = isinstance(error, RemoteError | StoreError | OSError) or _disk_is_full(job)
    return _not_its_fault(failed) if passing or ending.ended.outcome is Outcome.INTERRUPTED else failed


def _disk_is_full(job: Job) -> bool:
    for folder in (str(job.engine.home.root), *(repository.url for repository in job.config.repositories)):
        with suppress(OSError):
            if shutil.disk_usage(folder).free < LOW_DISK_BYTES:
                return True
    return False


def _not_its_fault(ending: Ending, why: str = "") -> Ending:
    ended = replace(ending.ended, outcome=Outcome.INTERRUPTED, detail=why + ending.ended.detail)
    return Ending(ended, wait_ms=MACHINE_RETRY_MS)
