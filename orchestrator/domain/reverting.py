"""Undoing a landed card, by a card of its own that joins the landing queue with its work already done."""

from collections.abc import Sequence

from events import cards
from events.errors import HelixError
from events.pulls import UPKEEP
from events.values import Branching, Part, Priority
from orchestrator.domain import commands
from orchestrator.domain.card import Card
from orchestrator.domain.decision import Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card

NAME_CHARACTERS = 400


def landing_of(card: Card) -> cards.LandingPrepared:
    if not card.landed:
        raise commands.WrongStatus(card, "it has no landing to revert")
    if card.type == UPKEEP and card.key:
        hint = "revert the commits in question on the base itself"
        raise HelixError(
            f"{card.label} merged the base, so its revert would undo all that the base gained", hint
        )
    return card.landed


def revert(decision: Decision, card: Card, undoing: Sequence[Part], actor: str) -> Card:
    """Each of `undoing` takes a repository from the card's commit back to the files of its parent."""
    project = decision.board.project(card.project_id)
    undone = ", ".join(part.parent for part in undoing if part.moves)
    if not undone:
        raise HelixError(f"{card.label} landed with no commit of its own, so there is nothing to revert")
    title = f'Revert #{card.number} "{card.name[:NAME_CHARACTERS]}"'
    earlier = decision.board.titled(project.id, title)
    if earlier and (not earlier.done or (earlier.landed and earlier.created_at >= (card.done_at or 0))):
        raise HelixError(
            f"{card.label} is {'already' if earlier.done else 'being'} reverted by #{earlier.number}",
            f"see `helix why {earlier.number}`",
        )
    draft = Draft(
        title,
        f"Undo what card {card.label} changed in {undone}. Keep all the work that has landed since.",
        priority=Priority.HIGH,
        type="revert",
        just_do_it=True,
        agent=card.agent if project.config.agent(card.agent) else "",
        branching=Branching(card.branching.base) if card.branching and card.branching.base else None,
    )
    new = add_card(decision, project, draft, actor)
    message = f"{title}\n\nThis reverts commit {undone}."
    work = cards.WorkSubmitted(undoing[0].commit, undoing[0].parent, message, parts=tuple(undoing))
    decision.record(new, [*commands.start(new, project), work, cards.WorkApproved()], actor, decision.last)
    return new
