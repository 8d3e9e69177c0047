"""The board as it is seen from inside a card, and what may be asked of it from there."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum

from msgspec.structs import replace

from events import cards, in_card
from events.errors import HelixError
from events.event import Event
from events.values import Stage, Status
from orchestrator.domain import bounds
from orchestrator.domain.card import SPEC_STEPS, STAGES, Card, Hold
from orchestrator.domain.commands import check_length
from orchestrator.domain.controls import without_controls
from orchestrator.domain.status import status_of

SLUG_CHARACTERS = 40
_ESCAPES = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\a\x1b]*(?:\a|\x1b\\)|\x1b[ -/]*[0-~]")


class Column(StrEnum):
    BACKLOG = "Backlog"
    IN_PROGRESS = "In Progress"
    REVIEW = "Review"
    DONE = "Done"


_COLUMNS = {
    Status.BACKLOG: Column.BACKLOG,
    Status.SPEC_REVIEW: Column.REVIEW,
    Status.IMPLEMENTATION_REVIEW: Column.REVIEW,
    Status.PULL_REQUEST: Column.REVIEW,
    Status.DONE: Column.DONE,
}


def column_of(card: Card) -> Column:
    return _COLUMNS.get(status_of(card), Column.IN_PROGRESS)


def column_named(name: str) -> Column:
    for column in Column:
        if column.casefold() == name.strip().casefold():
            return column
    raise HelixError(f'no column "{one_line(name)}"; columns are: {", ".join(Column)}')


def session_of(card: Card) -> str | None:
    """The id of the agent's run or the person's session that makes it a running card."""
    if card.run:
        return card.run.id if card.run.worker and card.run.stage is not Stage.LAND else None
    return card.opened.id if card.opened else None


def one_line(text: str) -> str:
    return " ".join(filter(None, map(without_controls, _ESCAPES.sub("", text).split())))


def clean_title(text: str) -> str:
    title = one_line(text)
    if not title:
        raise HelixError("a title is required")
    check_length("title", title, bounds.TITLE_CHARACTERS)
    return title


def branch_slug(title: str) -> str:
    plain = "".join(
        letter for letter in unicodedata.normalize("NFKD", title) if not unicodedata.combining(letter)
    )
    slug = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
    if len(slug) > SLUG_CHARACTERS:
        slug = slug[: SLUG_CHARACTERS + 1].rpartition("-")[0] or slug[:SLUG_CHARACTERS]
    return slug or "card"


def reword(card: Card, name: str, description: str) -> list[Event]:
    check_length("description", description)
    return (
        []
        if (name, description) == (card.name, card.description)
        else [cards.CardReworded(name, description)]
    )


def move(card: Card, column: Column, *, has_edits: bool = False) -> list[Event]:
    """It stops no run, resets no card and passes no gate. `has_edits` is about the card's worktree."""
    title = f'"{one_line(card.name)}"'
    if column is column_of(card):
        return []
    if column is Column.DONE:
        if card.run:
            raise HelixError(f"{title} has an unattended run; it is done when its work lands")
        if card.work or has_edits:
            raise HelixError(f"{title} has work that has not landed")
        if card.step not in STAGES:
            raise HelixError(f"{title} waits at a gate, which board cannot pass")
        return [cards.CardClosed()]
    if card.landed:
        raise HelixError(f"{title} has landed; only a person can reopen it")
    status = _status_in(column, card)
    if card.done:
        return [cards.CardMoved(status)]
    is_back = card.hold is not Hold.MOVED and column is column_of(replace(card, moved_to=None))
    return [in_card.CardRelabelled(None if is_back else status)]


def check_others_unmoved(card: Card, dependents: Iterable[Card]) -> None:
    """Before another card's agent closes or reopens this one, which would set off or hold back others."""
    title = f'"{one_line(card.name)}"'
    if card.opened:
        raise HelixError(f"a person has {title} open")
    for other in dependents:
        if card.id in other.depends_on and not (other.done or other.archived):
            verb = "reopen" if card.done else "close"
            raise HelixError(f'"{one_line(other.name)}" depends on {title}; only a person can {verb} it')


def may_ask(card: Card) -> bool:
    """The autopilot's own stages are on no board, where a question would be seen."""
    return not card.run or card.step not in STAGES or card.run.stage in STAGES.values()


def _status_in(column: Column, card: Card) -> Status:
    planning = card.step in SPEC_STEPS
    if column is Column.REVIEW:
        return Status.SPEC_REVIEW if planning else Status.IMPLEMENTATION_REVIEW
    if column is Column.IN_PROGRESS:
        return Status.SPEC_GENERATION if planning else Status.IMPLEMENTATION
    return Status.BACKLOG
