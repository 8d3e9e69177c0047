"""Which function applies each event."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from events import cards, edits, takeovers
from events.event import Event
from orchestrator.domain.card import Card

HALTING = (
    cards.CardStopped,
    cards.CardClosed,
    cards.CardReset,
    cards.CardReleased,
    cards.CardSuperseded,
    cards.SpecApproved,
    cards.SpecRejected,
    cards.WorkApproved,
    cards.WorkRejected,
    edits.CardArchived,
    edits.CardDeleted,
    edits.AgentSwitched,
    takeovers.CardOpened,
)
"""Each tells the card's run, if it has one, to stop."""

Handler = Callable[[Card, Any, int, str, int], None]
HANDLERS: dict[type[Event], Handler] = {}
"""By event type. Each takes the card, the event, and the event's time, actor and position."""

H = TypeVar("H", bound=Handler)


def on(handler: H) -> H:
    HANDLERS[get_type_hints(handler)["event"]] = handler
    return handler
