"""What people do to a card beside driving it through its stages."""

from events.event import Event
from events.values import Attachment


class CardArchived(Event, frozen=True):
    """The card leaves the board, and its run stops."""


class CardRestored(Event, frozen=True):
    """The card is back on the board."""


class CardDeleted(Event, frozen=True):
    """The card is hidden for good, and its files are removed."""


class LabelAdded(Event, frozen=True):
    """The card has one more label."""

    label: str


class LabelRemoved(Event, frozen=True):
    """The card has one label fewer."""

    label: str


class CardAssigned(Event, frozen=True):
    """The card is this user's, or with an empty name nobody's."""

    user: str


class AgentSwitched(Event, frozen=True):
    """Another agent carries the card on. A run under way ends, at no cost of an attempt."""

    agent: str


class JustDoItSet(Event, frozen=True):
    """Whether the card skips its spec."""

    just_do_it: bool


class KeepAliveSet(Event, frozen=True):
    """Whether the card keeps its worktree once it is done."""

    keep_alive: bool


class DependenciesChanged(Event, frozen=True):
    """These replace the cards that it depends on."""

    depends_on: tuple[str, ...]
    unmet: tuple[str, ...]


class WorktreeShelved(Event, frozen=True):
    """The card lay still for long, so its worktree is put away under a ref until its next run."""


class NoteAdded(Event, frozen=True):
    """Someone left a note for the card's next run."""

    text: str


class AttachmentAdded(Event, frozen=True):
    """A file was stored for the card's agent to read."""

    attachment: Attachment


class AttachmentRemoved(Event, frozen=True):
    """An attachment was deleted."""

    attachment_id: str
