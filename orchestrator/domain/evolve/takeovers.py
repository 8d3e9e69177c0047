"""How a person's taking over changes a card."""

from msgspec.structs import replace

from events import takeovers
from orchestrator.domain.card import Card, Hold, Opening
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import halt


@on
def _opened(card: Card, event: takeovers.CardOpened, at: int, actor: str, position: int) -> None:
    halt(card)
    # After a terminal that was killed, what was changed in it still counts.
    card.opened = replace(card.opened or Opening("", actor, at), id=event.opening_id, by=actor)
    card.begun, card.since = card.begun or event.worktree, at
    card.handed_in = None
    if card.hold is Hold.PROPOSED:
        card.hold = None


@on
def _worktree_opened(card: Card, event: takeovers.WorktreeOpened, at: int, actor: str, position: int) -> None:
    assert card.opened
    card.branch, card.opened = (
        event.branch,
        replace(card.opened, commits=card.opened.commits or event.commits),
    )


@on
def _dropped(card: Card, event: takeovers.WorktreeDropped, at: int, actor: str, position: int) -> None:
    card.in_folder = True


@on
def _handed_back(card: Card, event: takeovers.CardHandedBack, at: int, actor: str, position: int) -> None:
    if card.opened and card.opened.commits and not card.hold:
        card.moved_to = None
    card.opened, card.since = None, at
    card.by_hand = card.by_hand or event.changed
    card.conversation = event.conversation or card.conversation
