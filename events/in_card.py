"""What an agent does to the board from inside a card, and the answer to its question."""

from events.event import Event
from events.values import Conversation, Status


class CardHandedIn(Event, frozen=True):
    """The card was created from inside another, which may be `elsewhere`: in another project."""

    by_card: str
    elsewhere: bool = False


class CardRelabelled(Event, frozen=True):
    """The card shows this status, or with none its true one, until it next moves. Nothing else changes."""

    status: Status | None


class ConversationChosen(Event, frozen=True):
    """The card's next run resumes this conversation."""

    conversation: Conversation


class QuestionAsked(Event, frozen=True):
    """The run ended on a question, and the card waits for a person's answer."""

    text: str
    asked_at: int


class QuestionAnswered(Event, frozen=True):
    """The note before this is the answer, and the card carries on."""
