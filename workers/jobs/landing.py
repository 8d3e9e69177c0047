"""Lands a card's approved work: merge, verify the merged result, and only then move the bases.

The cards that wait behind it land in the same move, if they pass `verify` with it.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from events import cards
from events.values import Outcome, Part
from orchestrator.domain.runs import Ending
from orchestrator.git import landing, remotes
from orchestrator.git.places import Place, bases_of, parts_of, tips_of
from orchestrator.operations import runs
from workers.jobs import batch
from workers.jobs.acceptance import acceptance_failures
from workers.jobs.context import Job, Stopped
from workers.jobs.turns import one_at_a_time
from workers.jobs.verify import Verified, verify

BASE_MOVES = 5
"""How often the base may move under a landing before the card lets others have a turn."""

BUSY_BASE_WAIT_MS = 5000


def already_landed(job: Job) -> Ending | None:
    """For a landing that moved every base, and died before it could say so."""
    parts, landed = parts_of(job.places, job.card.prepared), batch.landed_parts(job.places, job.card.prepared)
    if parts and all(place in landed for place, part in parts.items() if part.moves):
        return _landed(job, parts)
    return None


def land(job: Job) -> Ending:
    ending = _land(job)
    if (
        isinstance(ending.result, cards.CardLanded)
        and job.card.grip
        and (ending.rides or not job.card.errand)
    ):
        last = ending.rides[-1].prepared if ending.rides else ending.result
        return replace(ending, proposals=acceptance_failures(job, last.commit))
    return ending


@contextmanager
def turn_at(job: Job) -> Iterator[None]:
    """Two projects may share a repository. In turns, neither voids the other's `verify`."""
    with ExitStack() as turns:
        for name in sorted({f"{place.repository.common_dir}:{place.base}" for place in job.places}):
            turns.enter_context(one_at_a_time(name, job.stop))
        yield


def _land(job: Job) -> Ending:
    with turn_at(job):
        attempts = _Landing(job)
        for _ in range(BASE_MOVES):
            if job.stop.is_set():
                raise Stopped
            if ending := attempts.attempt():
                return ending
    bases = " or ".join(place.label for place in job.places)
    ended = cards.RunEnded(job.run.id, Outcome.INTERRUPTED, f"{bases} keeps moving")
    return Ending(ended, wait_ms=BUSY_BASE_WAIT_MS)


class _Landing:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.bases = bases_of(job.places)
        self.prepared = job.card.prepared
        self.alone = False

    def attempt(self) -> Ending | None:
        """None if it must be merged again.

        An earlier try's commit is never used again: it may have passed only with the rest of its batch.
        """
        job = self.job
        for place in job.places:
            remotes.refresh(place)
        landed = batch.landed_parts(job.places, self.prepared)
        tips = tips_of(job.places)
        own = batch.link(job.places, job.card, tips, landed)
        if isinstance(own, batch.Clash):
            files = ", ".join(own.conflict.files[:20])
            return sent_back(
                job, f"It conflicts with {own.place.label} in {files}", own.conflict.detail, conflict=True
            )
        if not own.moving:
            if not landed:
                job.note(cards.NoticePosted(f"{self.bases} already had all of this card's changes"))
            return _landed(job, own.parts)
        chain, result = batch.passing_front(job, [own] if self.alone else batch.with_riders(job, own))
        if result.problem:
            return self._red(own, tips, result)
        rides = [rider.ride for rider in chain[1:]]
        if not runs.prepare_landing(job.engine, job.card.id, job.run.id, own.prepared, rides, result.flaked):
            job.say("A card of the batch was stopped or changed meanwhile")
            return None
        self.prepared = own.prepared
        return self._advance(chain)

    def _red(self, own: batch.Link, tips: tuple[str, ...], result: Verified) -> Ending:
        job = self.job
        job.say(f"Verifying {self.bases} without this card, to see whose fault that is")
        # Half of this card may be in the bases already, and then their fault is the card's too.
        half_landed = any(part.moves and place not in own.moving for place, part in own.parts.items())
        if half_landed:
            return _fails_merged(job, result)
        return after_a_red_verify(job, result, tips, own.heads[0])

    def _advance(self, chain: Sequence[batch.Link]) -> Ending | None:
        job, moving = self.job, batch.candidates(chain)
        # `advance` looks at the first itself, before anything has moved.
        for place, candidate in list(moving.items())[1:]:
            if place.repository.tip(place.base) != candidate.parent:
                return self._moved(place)
            if detail := landing.obstacle(place.repository, place.base, candidate):
                return _blocked(job, place, candidate, detail)
        for place, candidate in moving.items():
            match remotes.advance(place, candidate):
                case landing.Blocked(detail) if len(chain) > 1:
                    job.say(f"The batch cannot land, so this card tries alone: {detail}")
                    self.alone = True
                    return None
                case landing.Blocked(detail):
                    return _blocked(job, place, candidate, detail)
                case landing.BaseMoved():
                    return self._moved(place)
        return replace(_landed(job, chain[0].parts), rides=tuple(rider.ride for rider in chain[1:]))

    def _moved(self, place: Place) -> Ending | None:
        self.job.say(f"{place.label} moved meanwhile, so the work is merged again")
        return None


def _landed(job: Job, parts: dict[Place, Part]) -> Ending:
    primary = parts.get(job.places[0]) or next(iter(parts.values()))
    moved = ", ".join(f"{place.label} as {part.commit}" for place, part in parts.items() if part.moves)
    landed = cards.CardLanded(primary.commit, primary.parent, tuple(parts.values()))
    return job.ending(Outcome.SUCCEEDED, moved and f"Landed on {moved}", landed)


def _blocked(job: Job, place: Place, candidate: landing.Candidate, detail: str) -> Ending:
    blocked = cards.LandingBlocked(detail, candidate.commit, candidate.parent, place.name)
    return job.ending(Outcome.REFUSED, detail, blocked)


def after_a_red_verify(job: Job, result: Verified, tips: tuple[str, ...], commit: str) -> Ending:
    """A base that is red by itself costs the card no repair."""
    if not (base := verify(job, *tips)).problem:
        return _fails_merged(job, result)
    bases = bases_of(job.places)
    detail = f"{bases} is already red at {tips[0][:12]} ({base.problem}), and this card does not mend it"
    red = cards.RedBase(tips, job.project.updated_at)
    return job.ending(Outcome.REFUSED, detail, cards.LandingBlocked(detail, commit, tips[0], red=red))


def _fails_merged(job: Job, result: Verified) -> Ending:
    problem = f"On the result of merging it into {bases_of(job.places)}, {result.problem}"
    return sent_back(job, problem, result.output)


def sent_back(job: Job, problem: str, output: str, *, conflict: bool = False) -> Ending:
    return job.ending(Outcome.REFUSED, problem, cards.LandingRejected(problem, output[-8000:], conflict))
