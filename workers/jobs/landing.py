"""Lands a card's approved work: merge, verify the merged result, and only then move the bases."""

from contextlib import ExitStack

from msgspec.structs import replace

from events import cards
from events.errors import HelixError
from events.values import Outcome, Part
from orchestrator.domain.runs import Ending
from orchestrator.git import landing, remotes
from orchestrator.git.places import Place, parts_of
from workers.jobs.acceptance import acceptance_failures
from workers.jobs.context import Job, Stopped
from workers.jobs.turns import one_at_a_time
from workers.jobs.verify import verify

BASE_MOVES = 5
"""How often the base may move under a landing before the card lets others have a turn."""

BUSY_BASE_WAIT_MS = 5000


def already_landed(job: Job) -> Ending | None:
    """For a landing that moved every base, and died before it could say so."""
    parts = parts_of(job.places, job.card.prepared)
    if parts and all(_has_landed(place, part) for place, part in parts.items() if part.moves):
        return _landed(job, parts)
    return None


def land(job: Job) -> Ending:
    ending = _land(job)
    if isinstance(ending.result, cards.CardLanded) and job.card.grip and not job.card.errand:
        return replace(ending, proposals=acceptance_failures(job, ending.result.commit))
    return ending


def _land(job: Job) -> Ending:
    bases = " or ".join(place.label for place in job.places)
    with ExitStack() as turns:
        # Two projects may share a repository. In turns, neither voids the other's `verify`.
        for name in sorted({f"{place.repository.common_dir}:{place.base}" for place in job.places}):
            turns.enter_context(one_at_a_time(name, job.stop))
        if landed := already_landed(job):
            return landed
        parts = parts_of(job.places, job.card.prepared)
        for _ in range(BASE_MOVES):
            if job.stop.is_set():
                raise Stopped
            for place in job.places:
                remotes.refresh(place)
            if ending := _prepare(job, parts) or _advance(job, parts):
                return ending
            job.say(f"{bases} moved meanwhile, so the work is merged again")
    ended = cards.RunEnded(job.run.id, Outcome.INTERRUPTED, f"{bases} keeps moving")
    return Ending(ended, wait_ms=BUSY_BASE_WAIT_MS)


def _prepare(job: Job, parts: dict[Place, Part]) -> Ending | None:
    """Brings `parts` up to date, and verifies them. One that has landed stays, so it never lands twice."""
    card = job.card
    assert card.work
    landed = {place for place, part in parts.items() if part.moves and _has_landed(place, part)}
    pending = [place for place in job.places if place not in landed]
    if all(place in parts and parts[place].parent == place.repository.tip(place.base) for place in pending):
        return None
    works = _works(job, card.work)
    for place in pending:
        work, repository = works.get(place), place.repository
        prepared = (
            landing.prepare(repository, place.base, work.commit, work.parent, card.work.message, card.id)
            if work
            else landing.AlreadyThere(repository.tip(place.base))
        )
        match prepared:
            case landing.Conflict(files, detail):
                return _sent_back(job, f"It conflicts with {place.label} in {', '.join(files[:20])}", detail)
            case landing.AlreadyThere(tip):
                parts[place] = Part(place.name, tip, tip)
            case landing.Candidate(commit, parent):
                parts[place] = Part(place.name, commit, parent)
    bases = " and ".join(place.label for place in job.places)
    if not any(parts[place].moves for place in pending):
        if not landed:
            job.note(cards.NoticePosted(f"{bases} already had all of this card's changes"))
        return _landed(job, parts)
    result = verify(job, *("" if place in landed else parts[place].commit for place in job.places))
    if result.problem:
        return _sent_back(job, f"On the result of merging it into {bases}, {result.problem}", result.output)
    primary = parts[job.places[0]]
    job.note(cards.LandingPrepared(primary.commit, primary.parent, tuple(parts.values())))
    return None


def _works(job: Job, work: cards.WorkSubmitted) -> dict[Place, Part]:
    works = parts_of(job.places, work)
    for part in work.parts if len(work.parts) > 1 else ():
        if part.moves and part not in works.values():
            raise HelixError(
                f"the card has work in {part.repository}, which the project no longer has",
                f"attach it again, or begin afresh with `helix spectask move {job.card.number} backlog`",
            )
    return works


def _advance(job: Job, parts: dict[Place, Part]) -> Ending | None:
    """None if a base moved under it."""
    moving = {place: landing.Candidate(p.commit, p.parent) for place, p in parts.items() if p.moves}
    # `advance` looks at the first itself, before anything has moved.
    for place, candidate in list(moving.items())[1:]:
        if _has_landed(place, parts[place]):
            continue
        if place.repository.tip(place.base) != candidate.parent:
            return None
        if detail := landing.obstacle(place.repository, place.base, candidate):
            return _blocked(job, parts[place], detail)
    for place, candidate in moving.items():
        match remotes.advance(place, candidate):
            case landing.Blocked(detail):
                return _blocked(job, parts[place], detail)
            case landing.BaseMoved():
                return None
    return _landed(job, parts)


def _has_landed(place: Place, part: Part) -> bool:
    return place.repository.contains(place.base, part.commit)


def _landed(job: Job, parts: dict[Place, Part]) -> Ending:
    primary = parts.get(job.places[0]) or next(iter(parts.values()))
    moved = ", ".join(f"{place.label} as {part.commit}" for place, part in parts.items() if part.moves)
    landed = cards.CardLanded(primary.commit, primary.parent, tuple(parts.values()))
    return job.ending(Outcome.SUCCEEDED, moved and f"Landed on {moved}", landed)


def _blocked(job: Job, part: Part, detail: str) -> Ending:
    blocked = cards.LandingBlocked(detail, part.commit, part.parent, part.repository)
    return job.ending(Outcome.REFUSED, detail, blocked)


def _sent_back(job: Job, problem: str, output: str) -> Ending:
    return job.ending(Outcome.REFUSED, problem, cards.LandingRejected(problem, output[-8000:]))
