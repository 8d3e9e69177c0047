"""Stacks the cards that wait to land on the run's own, and finds how many of them pass `verify` together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from events import cards
from events.errors import HelixError
from events.pulls import UPKEEP
from events.values import Part
from orchestrator.domain import batches
from orchestrator.domain.card import Card, Lane
from orchestrator.git import integration, landing
from orchestrator.git.places import Place, parts_of
from orchestrator.projections import queries
from workers.jobs.context import Job, Stopped
from workers.jobs.verify import Verified, failed_before, verify


@dataclass(frozen=True)
class Link:
    """A card's commit in each repository, on top of those of the cards before it."""

    card: Card
    parts: dict[Place, Part]
    moving: tuple[Place, ...]
    """Where it has a commit that the base lacks."""
    heads: tuple[str, ...]
    """What each base would point at, with this card as the last to land."""

    @property
    def prepared(self) -> cards.LandingPrepared:
        primary = next(iter(self.parts.values()))
        return cards.LandingPrepared(primary.commit, primary.parent, tuple(self.parts.values()))

    @property
    def ride(self) -> batches.Ride:
        assert self.card.work
        return batches.Ride(self.card.id, self.card.work, self.prepared)


@dataclass(frozen=True)
class Clash:
    place: Place
    conflict: landing.Conflict


def landed_parts(places: Sequence[Place], prepared: cards.LandingPrepared | None) -> dict[Place, Part]:
    return {
        place: part
        for place, part in parts_of(places, prepared).items()
        if part.moves and place.repository.contains(place.base, part.commit)
    }


def link(places: Sequence[Place], card: Card, onto: Sequence[str], landed: dict[Place, Part]) -> Link | Clash:
    """A part that has `landed` stays as it is, so it never lands twice."""
    assert card.work
    works, parts, moving, heads = works_of(places, card, card.work), {}, [], []
    for place, head in zip(places, onto, strict=True):
        parts[place] = landed.get(place) or Part(place.name, head, head)
        if place not in landed and (work := works.get(place)):
            gained = integration.gained(place, work.commit, head) if card.type == UPKEEP else ""
            match landing.prepare(
                place.repository,
                place.base,
                work.commit,
                work.parent,
                card.work.message,
                card.id,
                head,
                gained,
            ):
                case landing.Conflict() as conflict:
                    return Clash(place, conflict)
                case landing.Candidate(commit):
                    parts[place], head = Part(place.name, commit, head), commit
                    moving.append(place)
        heads.append(head)
    return Link(card, parts, tuple(moving), tuple(heads))


def with_riders(job: Job, own: Link) -> list[Link]:
    """A card that does not simply fit is left out. What is wrong with it is told in a run of its own."""
    chain = [own]
    # Two bases cannot move at once, and half of a batch could not be finished a card at a time.
    if len(own.moving) > 1:
        return chain
    with job.engine.read() as board:
        waiting = queries.holders(board, job.project.id, Lane.LANDING)
        riders = batches.riders(board.project(job.project.id), job.card, waiting)
    for card in riders:
        if job.stop.is_set():
            raise Stopped
        with suppress(HelixError):
            if not landed_parts(job.places, card.prepared):
                stacked = link(job.places, card, chain[-1].heads, {})
                if isinstance(stacked, Link) and stacked.moving == own.moving:
                    chain.append(stacked)
    return chain


def passing_front(job: Job, chain: list[Link]) -> tuple[list[Link], Verified]:
    """Halves the batch until it passes, or only the run's own card is left.

    The rest land in later runs, whose search carries on from the shortest front that is known to fail.
    """
    if len(chain) > 1:
        red = next((size for size, each in enumerate(chain, 1) if failed_before(job, *each.heads)), 0)
        chain = _shorter(job, chain[:red]) if red else chain
    while len(chain) > 1:
        job.say(f"Verifying {len(chain)} cards together: {', '.join(f'#{c.card.number}' for c in chain)}")
        # A checkout that cannot be made may be any one card's fault.
        with suppress(HelixError):
            if not _is_obstructed(chain) and not (result := verify(job, *chain[-1].heads)).problem:
                return chain, result
        chain = _shorter(job, chain)
    return chain, verify(job, *chain[0].heads)


def candidates(chain: Sequence[Link]) -> dict[Place, landing.Candidate]:
    """Each base takes the whole batch in one move, so it never points at a commit that was not verified."""
    first, last = chain[0], chain[-1]
    return {
        place: landing.Candidate(last.parts[place].commit, first.parts[place].parent)
        for place in first.moving
    }


def _shorter(job: Job, chain: list[Link]) -> list[Link]:
    """On a red base, a failure says nothing of which half to try."""
    return chain[: 1 if failed_before(job) else max(len(chain) // 2, 1)]


def _is_obstructed(chain: Sequence[Link]) -> bool:
    return any(landing.obstacle(place.repository, place.base, to) for place, to in candidates(chain).items())


def works_of(places: Sequence[Place], card: Card, work: cards.WorkSubmitted) -> dict[Place, Part]:
    works = parts_of(places, work)
    for part in work.parts if len(work.parts) > 1 else ():
        if part.moves and part not in works.values():
            raise HelixError(
                f"the card has work in {part.repository}, which the project no longer has",
                f"attach it again, or begin afresh with `helix spectask move {card.number} backlog`",
            )
    return works
