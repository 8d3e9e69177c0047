"""What a card's history gives a simulation: everything but when the scheduler chose to run it."""

from msgspec import Struct

from events.cards import CardCreated
from events.event import Event
from events.values import Stage
from orchestrator.domain.card import Step
from orchestrator.domain.runs import Ending


class Dispatch(Struct, gc=False):
    """The script waits here for the scheduler."""

    stage: Stage


class End(Struct, gc=False):
    """`after_ms`, here and in `Act`, counts from the card's previous move."""

    after_ms: int
    ending: Ending
    backoff_ms: int | None = None
    resets_in_ms: int | None = None


class Act(Struct, gc=False):
    """Something done to the card from outside. A verdict counts only while the card is at its `gate`."""

    after_ms: int
    event: Event
    actor: str
    gate: Step | None = None


class Leave(Struct, gc=False):
    """The log ends with the card unfinished. It must not then hold its lane for ever."""

    after_ms: int


Move = Dispatch | End | Act | Leave


class Script(Struct, gc=False):
    arrives_at: int
    created: CardCreated
    actor: str
    moves: list[Move]
