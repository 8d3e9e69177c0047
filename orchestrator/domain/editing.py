"""The edits that a person may make to a card. Each rule gives the events that follow, or refuses."""

from collections.abc import Sequence

from events import cards, edits, in_card
from events.errors import Conflict, HelixError, NotFound
from events.event import Event
from events.values import Attachment, Priority, Status
from orchestrator.domain import bounds
from orchestrator.domain.board import Board
from orchestrator.domain.card import Card, Hold
from orchestrator.domain.commands import (
    WrongStatus,
    check_label_count,
    check_length,
    check_same_project,
    clean_label,
)
from orchestrator.domain.filing import reaches
from orchestrator.domain.project import Project
from orchestrator.domain.status import status_of


def reword(card: Card, name: str, description: str) -> list[Event]:
    """Empty text changes nothing."""
    check_length("title", name, bounds.TITLE_CHARACTERS)
    check_length("description", description)
    wording = (" ".join(name.split()) or card.name, description if description.strip() else card.description)
    return [] if wording == (card.name, card.description) else [cards.CardReworded(*wording)]


def reprioritize(card: Card, priority: Priority) -> list[Event]:
    return [] if priority is card.priority else [cards.CardReprioritized(priority)]


def assign(card: Card, user: str) -> list[Event]:
    return [] if user == card.assignee else [edits.CardAssigned(user)]


def switch_agent(card: Card, project: Project, agent: str) -> list[Event]:
    return [] if project.agent_name(card.agent) == agent and not card.grip else [edits.AgentSwitched(agent)]


def set_just_do_it(card: Card, just_do_it: bool) -> list[Event]:
    if just_do_it == card.just_do_it:
        return []
    if card.run or card.spec or card.work or card.done or card.retry_at:
        hint = f"reset it first with `helix spectask move {card.id} backlog`"
        raise WrongStatus(card, "it is too late to choose whether it has a spec", hint)
    return [edits.JustDoItSet(just_do_it)]


def set_keep_alive(card: Card, keep_alive: bool) -> list[Event]:
    return [] if keep_alive == card.keep_alive else [edits.KeepAliveSet(keep_alive)]


def depend_on(board: Board, card: Card, dependencies: Sequence[Card]) -> list[Event]:
    """An epic's children, and the card that supersedes this one, stay among them."""
    if any(other.id == card.id for other in dependencies):
        raise HelixError("task cannot depend on itself")
    check_same_project(card.project_id, dependencies)
    if reaches(board, dependencies, card):
        raise HelixError(f"circular dependency detected: one of those cards waits for {card.label}")
    own = map(board.card, filter(None, (*card.children, card.superseded_by)))
    wanted = {other.id: other for other in (*dependencies, *(other for other in own if not other.deleted))}
    if tuple(wanted) == card.depends_on:
        return []
    return [
        edits.DependenciesChanged(tuple(wanted), tuple(id for id, other in wanted.items() if not other.done))
    ]


def add_label(card: Card, label: str) -> list[Event]:
    label = clean_label(label)
    if label in card.labels:
        return []
    check_label_count(len(card.labels) + 1)
    return [edits.LabelAdded(label)]


def remove_label(card: Card, label: str) -> list[Event]:
    label = " ".join(label.split())
    return [edits.LabelRemoved(label)] if label in card.labels else []


def comment(card: Card, text: str) -> list[Event]:
    check_length("comment", text)
    if not text.strip():
        raise HelixError("a comment needs some text")
    note = edits.NoteAdded(text.strip())
    return [note, in_card.QuestionAnswered()] if card.hold is Hold.ASKED else [note]


def archive(card: Card, archived: bool) -> list[Event]:
    if archived == card.archived:
        return []
    return [edits.CardArchived() if archived else edits.CardRestored()]


def attach(card: Card, attachments: Sequence[Attachment]) -> list[Event]:
    if status_of(card) in (Status.PULL_REQUEST, Status.DONE):
        raise Conflict(f"{card.id} is in {status_of(card)}, so no agent would read an attachment")
    if len(card.attachments) + len(attachments) > bounds.ATTACHMENTS:
        raise HelixError(f"a card may have {bounds.ATTACHMENTS} attachments")
    return [edits.AttachmentAdded(attachment) for attachment in attachments]


def detach(card: Card, attachment_id: str) -> list[Event]:
    if all(held.file.id != attachment_id for held in card.attachments):
        raise NotFound(
            f'{card.id} has no attachment "{attachment_id}"',
            f"`helix spectask attachments {card.id}` lists them",
        )
    return [edits.AttachmentRemoved(attachment_id)]
