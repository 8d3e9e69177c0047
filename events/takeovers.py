"""What happens when a person takes a card over."""

from events.event import Event
from events.values import Conversation


class CardOpened(Event, frozen=True):
    """A person has the card, in its `worktree` or elsewhere. Its run ends, and no other begins."""

    opening_id: str
    worktree: bool = True


class WorktreeOpened(Event, frozen=True):
    """The person finds the card's worktrees at these commits, the primary's first."""

    branch: str
    commits: tuple[str, ...]


class WorktreeDropped(Event, frozen=True):
    """The card's worktree could not be made, and the person chose the project's own folder."""


class CardHandedBack(Event, frozen=True):
    """The person has left, or their terminal is gone. `conversation` is one that they began."""

    opening_id: str
    changed: bool = False
    abandoned: bool = False
    conversation: Conversation | None = None
