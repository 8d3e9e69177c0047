"""Which cards have lain still for long enough to give back their disk."""

from orchestrator.domain.card import Card, Hold
from orchestrator.domain.room import HERE


def may_lose_transcripts(card: Card, before: int) -> bool:
    finished = card.done or card.archived
    return finished and card.updated_at < before and not (card.run or card.opened or card.keep_alive)


def may_be_shelved(card: Card, before: int, host: str = HERE) -> bool:
    """A worktree that a person has worked in may hold ignored files of theirs, which no commit would keep."""
    abandoned = (card.failed or card.hold is Hold.STOPPED) and not card.done
    wanted = card.run or card.opened or card.keep_alive or card.by_hand or card.in_folder or card.grip
    here = card.holds_worktree and card.host == host and not (card.stale_tree or card.has_open_pull)
    return abandoned and here and not wanted and card.updated_at < before
