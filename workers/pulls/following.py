"""Merges each base into its integration branch, once the result has passed `verify`."""

from collections.abc import Sequence

from events.cards import LandingRejected
from events.values import Part
from orchestrator.domain.upkeep import Lag
from orchestrator.git import integration, remotes
from orchestrator.git.landing import Candidate
from orchestrator.git.places import Place
from orchestrator.git.process import printable
from workers.jobs.context import Job
from workers.jobs.landing import turn_at
from workers.jobs.verify import verify


def follow(job: Job, places: Sequence[Place]) -> Lag | None:
    """All of `places` are verified together, since a change to one base may need that to another."""
    with turn_at(job):
        for place in places:
            remotes.refresh(place)
        gaps = {place: gap for place in places if (gap := integration.gap(place))}
        if not gaps:
            return None
        for place, gap in gaps.items():
            if not gap.merged.clean:
                files = ", ".join(map(printable, gap.merged.conflicts[:20]))
                problem = f"{place.follows} conflicts with {place.label} in {files}"
                return _lag(job, gaps, LandingRejected(problem, gap.merged.detail, conflict=True))
        merges = {place: integration.merge_commit(place, gap) for place, gap in gaps.items()}
        result = verify(job, *(merges.get(place, "") for place in job.places))
        if not result.problem:
            for place, commit in merges.items():
                remotes.advance(place, Candidate(commit, gaps[place].tip))
            return None
        first, bases = (
            next(iter(gaps)),
            [place.repository.tip(place.follows or place.base) for place in job.places],
        )
        if verify(job, *bases).problem:
            problem = (
                f"{first.follows} is red by itself at {gaps[first].base[:12]}, and the cards do not mend it"
            )
            return _lag(job, gaps, LandingRejected(problem, result.output), red_base=True)
        problem = f"On the result of merging {first.follows} into {first.label}, {result.problem}"
        return _lag(job, gaps, LandingRejected(problem, result.output[-8000:]))


def _lag(
    job: Job, gaps: dict[Place, integration.Gap], rejection: LandingRejected, *, red_base: bool = False
) -> Lag:
    parts = []
    for place in job.places:
        tip = place.repository.tip(place.base)
        gap = gaps.get(place)
        parts.append(integration.as_work(place, gap) if gap else Part(place.name, tip, tip))
    return Lag(rejection, tuple(parts), tuple(gap.base for gap in gaps.values()), red_base)
