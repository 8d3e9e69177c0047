"""Queries on the present. They change nothing."""

from events.errors import HelixError
from events.values import Status
from orchestrator.domain import commands
from orchestrator.domain.card import Card
from orchestrator.git.repository import open_repository
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.progress import progress_view
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.tracking_view import tracking_view
from orchestrator.operations.views import Json, card_view, project_view, sandbox_state
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard


def _cards(
    call: Call, board: SqlBoard, project_id: str, status: str | None, labels: tuple[str, ...]
) -> list[Json]:
    if status and status not in set(Status):
        raise HelixError(f'"{status}" is not a status', f"use one of: {', '.join(Status)}")
    trouble = call.engine.trouble()
    return [
        card_view(board, card, trouble) | {"sandbox_state": sandbox_state(card, trouble)}
        for card in queries.cards_of(board, project_id, [Status(status)] if status else [])
        if all(label in card.labels for label in labels)
    ]


@operation
def cards(
    call: Call, project: str | None = None, status: str | None = None, labels: tuple[str, ...] = ()
) -> list[Json]:
    with call.engine.read() as board:
        return _cards(call, board, find_project(board, project, call.folder).id, status, labels)


@operation
def board(
    call: Call, project: str | None = None, status: str | None = None, labels: tuple[str, ...] = ()
) -> Json:
    with call.engine.read() as board:
        found = find_project(board, project, call.folder)
        return {"project": project_view(found), "cards": _cards(call, board, found.id, status, labels)}


@operation
def card(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
        view = card_view(board, found, call.engine.trouble()) | tracking_view(board, found)
        if found.depends_on:
            view["depends_on"] = [
                card_view(board, board.card(i), call.engine.trouble()) for i in found.depends_on
            ]
        if found.kept_refs:
            view["kept_refs"] = found.kept_refs
        if found.begun and not found.done:
            view["worktree"] = str(call.engine.home.worktree(found.id))
        return view


@operation
def progress(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
    return progress_view(found, max(call.engine.clock(), found.updated_at))


@operation
def diff(call: Call, card: str, stat: bool = False, binary: bool = False) -> bytes:
    """Bytes, since files need not be UTF-8. JSON carries them as base64."""
    with call.engine.read() as board:
        found = find_card(board, card)
        config = board.project(found.project_id).config
    base, commit = _commits_of(found)
    if not config.repositories:
        raise HelixError(f'project "{config.name}" no longer has a repository')
    return open_repository(config.repositories[0].url).diff(base, commit, stat=stat, binary=binary)


def _commits_of(card: Card) -> tuple[str, str]:
    if card.landed and card.landed.parent != card.landed.commit:
        return card.landed.parent, card.landed.commit
    if card.work:
        return card.work.base_commit, card.work.commit
    hint = f"follow it with `helix logs -f {card.id}`" if card.run else None
    raise commands.WrongStatus(card, "it has no finished work to show yet", hint)
