"""How people's edits change a card."""

from events import edits
from orchestrator.domain.card import AGENT_STEPS, Attached, Card, Note, Step
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import halt


@on
def _archived(card: Card, event: edits.CardArchived, at: int, actor: str, position: int) -> None:
    halt(card)
    if card.holds_worktree and not card.stale_tree:
        card.stale_tree, card.shelved = True, not card.done
    card.archived = True


@on
def _shelved(card: Card, event: edits.WorktreeShelved, at: int, actor: str, position: int) -> None:
    card.stale_tree = card.shelved = True


@on
def _restored(card: Card, event: edits.CardRestored, at: int, actor: str, position: int) -> None:
    card.archived, card.since = False, at


@on
def _deleted(card: Card, event: edits.CardDeleted, at: int, actor: str, position: int) -> None:
    halt(card)
    card.archived = card.deleted = card.stale_tree = True
    card.shelved = False


@on
def _label_added(card: Card, event: edits.LabelAdded, at: int, actor: str, position: int) -> None:
    card.labels += (event.label,)


@on
def _label_removed(card: Card, event: edits.LabelRemoved, at: int, actor: str, position: int) -> None:
    card.labels = tuple(label for label in card.labels if label != event.label)


@on
def _assigned(card: Card, event: edits.CardAssigned, at: int, actor: str, position: int) -> None:
    card.assignee = event.user


@on
def _agent_switched(card: Card, event: edits.AgentSwitched, at: int, actor: str, position: int) -> None:
    card.agent = event.agent
    if card.begun and card.step in AGENT_STEPS:
        halt(card)


@on
def _just_do_it_set(card: Card, event: edits.JustDoItSet, at: int, actor: str, position: int) -> None:
    card.just_do_it = event.just_do_it
    card.step = Step.IMPLEMENT if event.just_do_it else Step.SPEC
    if card.started:
        card.phase.started_at = card.phase.started_at or at


@on
def _keep_alive_set(card: Card, event: edits.KeepAliveSet, at: int, actor: str, position: int) -> None:
    card.keep_alive = event.keep_alive
    if card.done and card.begun and not event.keep_alive:
        card.stale_tree = True


@on
def _dependencies_changed(
    card: Card, event: edits.DependenciesChanged, at: int, actor: str, position: int
) -> None:
    card.depends_on, card.unmet = event.depends_on, event.unmet


@on
def _note_added(card: Card, event: edits.NoteAdded, at: int, actor: str, position: int) -> None:
    card.notes += (Note(actor, at, event.text),)


@on
def _attachment_added(card: Card, event: edits.AttachmentAdded, at: int, actor: str, position: int) -> None:
    card.attachments += (Attached(event.attachment, actor, at),)


@on
def _attachment_removed(
    card: Card, event: edits.AttachmentRemoved, at: int, actor: str, position: int
) -> None:
    card.attachments = tuple(held for held in card.attachments if held.file.id != event.attachment_id)
