"""Lands a card's approved work: merge, verify the merged result, and only then move the base."""

from msgspec.structs import replace

from events import cards
from events.values import Outcome
from orchestrator.domain.runs import Ending
from orchestrator.git import landing
from workers.jobs.acceptance import acceptance_failures
from workers.jobs.context import Job, Stopped
from workers.jobs.turns import one_at_a_time
from workers.jobs.verify import verify

BASE_MOVES = 5
"""How often the base may move under a landing before the card lets others have a turn."""

BUSY_BASE_WAIT_MS = 5000


def already_landed(job: Job) -> Ending | None:
    """For a landing that moved the base, and died before it could say so."""
    prepared = job.card.prepared
    if prepared and job.repository.contains(job.base, prepared.commit):
        return job.ending(Outcome.SUCCEEDED, result=cards.CardLanded(prepared.commit, prepared.parent))
    return None


def land(job: Job) -> Ending:
    ending = _land(job)
    if isinstance(ending.result, cards.CardLanded) and job.card.grip and not job.card.errand:
        return replace(ending, proposals=acceptance_failures(job, ending.result.commit))
    return ending


def _land(job: Job) -> Ending:
    # Two projects may share a repository. In turns, neither voids the other's `verify`.
    with one_at_a_time(f"{job.repository.common_dir}:{job.base}", job.stop):
        if landed := already_landed(job):
            return landed
        for _ in range(BASE_MOVES):
            if job.stop.is_set():
                raise Stopped
            if ending := _try(job):
                return ending
            job.say(f"{job.base} moved meanwhile, so the work is merged again")
    ended = cards.RunEnded(job.run.id, Outcome.INTERRUPTED, f"{job.base} keeps moving")
    return Ending(ended, wait_ms=BUSY_BASE_WAIT_MS)


def _try(job: Job) -> Ending | None:
    """None if the base moved under it."""
    card, repository, base = job.card, job.repository, job.base
    assert card.work
    verified = card.prepared if card.prepared and card.prepared.parent == repository.tip(base) else None
    if verified:
        candidate = landing.Candidate(verified.commit, verified.parent)
    else:
        prepared = landing.prepare(
            repository, base, card.work.commit, card.work.base_commit, card.work.message, card.id
        )
        if isinstance(prepared, landing.Conflict):
            files = ", ".join(prepared.files[:20])
            return _sent_back(job, f"It conflicts with {base} in {files}", prepared.detail)
        if isinstance(prepared, landing.AlreadyThere):
            job.note(cards.NoticePosted(f"{base} already had all of this card's changes"))
            return job.ending(Outcome.SUCCEEDED, result=cards.CardLanded(prepared.tip, prepared.tip))
        candidate = prepared
        if (result := verify(job, candidate.commit)).problem:
            return _sent_back(
                job, f"On the result of merging it into {base}, {result.problem}", result.output
            )
        job.note(cards.LandingPrepared(candidate.commit, candidate.parent))
    match landing.advance(repository, base, candidate):
        case landing.Landed():
            landed = cards.CardLanded(candidate.commit, candidate.parent)
            return job.ending(Outcome.SUCCEEDED, f"Landed on {base} as {candidate.commit}", landed)
        case landing.Blocked(detail):
            return job.ending(
                Outcome.REFUSED, detail, cards.LandingBlocked(detail, candidate.commit, candidate.parent)
            )
    return None


def _sent_back(job: Job, problem: str, output: str) -> Ending:
    return job.ending(Outcome.REFUSED, problem, cards.LandingRejected(problem, output[-8000:]))
