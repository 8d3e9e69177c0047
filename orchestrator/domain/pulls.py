"""What follows from a look at a card's pull requests."""

from collections.abc import Sequence

from msgspec import Struct

from events import cards
from events.event import Event
from events.pulls import PullRequest, PullRequestChanged, UpdateDue
from events.values import Part
from orchestrator.domain.card import Card
from orchestrator.domain.runs import REPAIRS, out_of_repairs

MOST_OUTPUT = 60_000


class Sighting(Struct, frozen=True):
    pull: PullRequest
    complaints: tuple[cards.LandingRejected, ...] = ()
    ready: bool = False
    """Nothing on the forge speaks against merging it."""
    outdated: str = ""
    """Why it must be verified and pushed again."""


def changed(pull: PullRequest) -> PullRequestChanged:
    return PullRequestChanged(pull, f"{pull.label}: {pull.detail or pull.state}")


def after_looking(card: Card, sightings: Sequence[Sighting]) -> list[Event]:
    events: list[Event] = [changed(seen.pull) for seen in sightings if seen.pull not in card.pulls]
    if not card.awaits_merge or any(seen.pull.state == "closed" for seen in sightings):
        return events
    if complaints := [complaint for seen in sightings for complaint in seen.complaints]:
        events.append(whole := in_one(complaints))
        if card.repairs >= REPAIRS:
            events.append(out_of_repairs(whole))
    elif why := next((seen.outdated for seen in sightings if seen.outdated), ""):
        events.append(UpdateDue(why))
    return events


def in_one(complaints: Sequence[cards.LandingRejected]) -> cards.LandingRejected:
    problem = ". ".join(complaint.problem for complaint in complaints)
    output = "\n\n".join(complaint.output for complaint in complaints)
    if len(output) > MOST_OUTPUT:
        output = output[:MOST_OUTPUT] + "\n[The rest is cut. It is in the pull request.]"
    return cards.LandingRejected(problem, output, all(complaint.conflict for complaint in complaints))


def landed(parts: Sequence[Part]) -> cards.CardLanded:
    first = next((part for part in parts if part.moves), parts[0])
    return cards.CardLanded(first.commit, first.parent, tuple(parts))
