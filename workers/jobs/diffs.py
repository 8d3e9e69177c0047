"""Changes as a reviewer's prompt shows them."""

from collections.abc import Sequence

from msgspec import Struct

from orchestrator.autopilot.review_scope import Span
from orchestrator.domain.card import Card
from orchestrator.git.places import Place, changes_of
from workers.processes.text import printable, shorten

PATCH_CHARACTERS = 200_000
STAT_CHARACTERS = 4000


class Diff(Struct, frozen=True):
    """One that is not `whole` has only its list of files, and the reviewer reads the rest with git."""

    span: Span
    text: str
    whole: bool
    folder: str


def spans_of(places: Sequence[Place], card: Card) -> list[tuple[Place, Span]]:
    return [
        (place, Span(place.named(f"card {card.label}"), part.parent, part.commit))
        for place, part in changes_of(places, card.work, card.landed).items()
    ]


def diffs_of(spans: Sequence[tuple[Place, Span]]) -> list[Diff]:
    diffs, room = [], PATCH_CHARACTERS
    for place, span in spans:
        repository = place.repository
        data = repository.diff(span.old, span.new)
        whole = len(data) <= room
        text = (data if whole else repository.diff(span.old, span.new, stat=True)).decode(errors="replace")
        text = text if whole else shorten(text, STAT_CHARACTERS)
        room -= len(text)
        diffs.append(Diff(span, printable(text), whole, place.subfolder))
    return diffs
