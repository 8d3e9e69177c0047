"""How the `board` command, and the answer to an agent's question, change a card."""

from events import in_card
from orchestrator.domain.card import Card, Hold, Note
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import wait_ended


@on
def _handed_in(card: Card, event: in_card.CardHandedIn, at: int, actor: str, position: int) -> None:
    card.handed_in = event


@on
def _relabelled(card: Card, event: in_card.CardRelabelled, at: int, actor: str, position: int) -> None:
    card.moved_to, card.relabelled_at = event.status, at
    if card.hold is Hold.MOVED:
        card.held_by = actor


@on
def _chosen(card: Card, event: in_card.ConversationChosen, at: int, actor: str, position: int) -> None:
    card.conversation = event.conversation


@on
def _asked(card: Card, event: in_card.QuestionAsked, at: int, actor: str, position: int) -> None:
    # A person who saw the question on the board may have answered before the run ended.
    before = tuple(note for note in card.notes if note.at < event.asked_at)
    answers = card.notes[len(before) :]
    card.notes = (*before, Note(actor, event.asked_at, event.text, question=True), *answers)
    card.error = ""
    if not answers:
        card.hold, card.held_by, card.since = Hold.ASKED, actor, at


@on
def _answered(card: Card, event: in_card.QuestionAnswered, at: int, actor: str, position: int) -> None:
    card.hold = card.moved_to = None
    wait_ended(card, "answer", at)
