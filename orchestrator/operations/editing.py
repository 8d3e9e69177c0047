"""Operations that edit a card, archive or delete it, or give its agent more to read."""

from msgspec import Struct

from events import edits
from events.errors import HelixError
from events.values import Priority
from orchestrator.domain import commands, editing
from orchestrator.domain.card import Attached, Card
from orchestrator.domain.ids import actor_id
from orchestrator.domain.times import stamp
from orchestrator.operations import access, uploads
from orchestrator.operations.cards import find_status, run_command, settled_view
from orchestrator.operations.live_view import live_view
from orchestrator.operations.naming import find_agent, find_card, find_dependencies, find_project
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json
from orchestrator.projections.past import Past


class Changes(Struct, frozen=True):
    """None, or empty text, changes nothing. But an empty `assignee` unassigns, and no `depends_on` clears."""

    name: str = ""
    description: str = ""
    status: str = ""
    priority: Priority | None = None
    assignee: str | None = None
    agent: str = ""
    just_do_it: bool | None = None
    keep_alive: bool | None = None
    depends_on: tuple[str, ...] | None = None


@shared
def update(call: Call, card: str, changes: Changes) -> Json:
    """All or nothing."""
    with call.engine.write() as transaction:
        board = transaction.board
        found = find_card(board, card)
        project = board.project(found.project_id)
        # The move comes first, since a reset would undo some of the rest, and allows some.
        keeping = changes.keep_alive and changes.status.lower() != "backlog"
        transaction.record(found, editing.set_keep_alive(found, True) if keeping else [], call.actor)
        if changes.status:
            transaction.record(found, commands.move(found, find_status(changes.status)), call.actor)
        events = editing.reword(found, changes.name, changes.description)
        if changes.priority:
            events += editing.reprioritize(found, changes.priority)
        if (assignee := changes.assignee) is not None:
            organization = project.config.organization_id
            events += editing.assign(
                found, assignee and access.find_member(board, organization, assignee, call.user)
            )
        if changes.agent:
            events += editing.switch_agent(found, project, find_agent(project, changes.agent))
        if changes.just_do_it is not None:
            events += editing.set_just_do_it(found, changes.just_do_it)
        if changes.keep_alive is not None:
            events += editing.set_keep_alive(found, changes.keep_alive)
        if changes.depends_on is not None:
            events += editing.depend_on(board, found, find_dependencies(board, changes.depends_on))
        transaction.record(found, events, call.actor)
    return settled_view(call, found)


@shared
def add_label(call: Call, card: str, label: str) -> Json:
    return run_command(call, card, lambda found, _: editing.add_label(found, label))


@shared
def remove_label(call: Call, card: str, label: str) -> Json:
    return run_command(call, card, lambda found, _: editing.remove_label(found, label))


@shared
def labels(call: Call, project: str | None = None) -> list[str]:
    with call.engine.read() as board:
        return Past(board, find_project(board, project, call.folder).id).labels()


@shared
def comment(call: Call, card: str, text: str) -> Json:
    with call.engine.write() as transaction:
        found = find_card(transaction.board, card)
        answers = bool(found.question) or live_view(call.engine, found).get("activity") == "question"
        transaction.record(found, editing.comment(found, text), call.actor)
    view = settled_view(call, found)
    return view | {"answered": True} if answers and not found.opened else view


@shared
def archive(call: Call, card: str, archived: bool = True) -> Json:
    view = run_command(call, card, lambda found, _: editing.archive(found, archived))
    return _with_stranded(call, view) if archived else view


@shared
def delete(call: Call, card: str) -> Json:
    with call.engine.write() as transaction:
        found = find_card(transaction.board, card)
        transaction.record(found, [edits.CardDeleted()], call.actor)
    view = settled_view(call, found)
    uploads.remove_files(call.engine.home, found.id, [held.file.id for held in found.attachments])
    return _with_stranded(call, view)


def _with_stranded(call: Call, view: Json) -> Json:
    """Names the cards that still wait for one which has left the board."""
    with call.engine.read() as board:
        others = board.dependents(view["id"])
    labels = [card.label for card in others if view["id"] in card.unmet and not (card.done or card.archived)]
    return view | {"stranded": labels} if labels else view


@shared
def attach(call: Call, card: str, files: tuple[uploads.Upload, ...]) -> list[Json]:
    if not files:
        raise HelixError("no file was given")
    with uploads.stored(call.engine, files) as attachments, call.engine.write() as transaction:
        found = find_card(transaction.board, card)
        transaction.record(found, editing.attach(found, attachments), call.actor)
    return [_attachment_view(found, held) for held in found.attachments[-len(files) :]]


@shared
def attachments(call: Call, card: str) -> list[Json]:
    with call.engine.read() as board:
        found = find_card(board, card)
    return [_attachment_view(found, held) for held in found.attachments]


@shared
def detach(call: Call, card: str, attachment: str) -> Json:
    view = run_command(call, card, lambda found, _: editing.detach(found, attachment))
    call.engine.home.attachment(attachment).unlink(missing_ok=True)
    return view


def _attachment_view(card: Card, held: Attached) -> Json:
    file = held.file
    return {
        "id": file.id,
        "spec_task_id": card.id,
        "project_id": card.project_id,
        "user_id": actor_id(held.by),
        "filename": file.filename,
        "mime_type": file.mime_type,
        "size_bytes": file.size_bytes,
        "created_at": stamp(held.at),
    } | ({"caption": file.caption} if file.caption else {})
