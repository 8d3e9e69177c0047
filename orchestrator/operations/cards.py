"""Operations that change a card. Each gives the card as it then stands."""

import time
from collections.abc import Callable

from events.event import Event
from orchestrator.autopilot.pricing import refuse_unpriced
from orchestrator.domain import commands
from orchestrator.domain.card import Card, Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.operations.engine import NO_SERVICE
from orchestrator.operations.naming import find_card, find_project
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json, card_view

STOP_WAIT_SECONDS = 20


@operation
def create(
    call: Call, draft: Draft, project: str | None = None, start: bool = False, now: bool = False
) -> Json:
    with call.engine.read() as board:
        project_id = find_project(board, project, call.folder).id
    with call.engine.write() as transaction:
        board = transaction.board
        owner = board.project(project_id)
        refuse_unpriced(owner.config, [draft.agent], "this card's agent", "name another agent")
        dependencies = [find_card(board, reference) for reference in draft.depends_on]
        card = add_card(transaction, owner, draft, call.actor, dependencies=dependencies)
        if start:
            transaction.record(card, commands.start(card, owner, now=now), call.actor)
    return _view(call, card)


@operation
def start(call: Call, card: str, now: bool = False) -> Json:
    return _command(call, card, lambda found, project: commands.start(found, project, now=now))


@operation
def stop(call: Call, card: str) -> Json:
    return _command(call, card, lambda found, _: commands.stop(found))


@operation
def move(call: Call, card: str, target: str) -> Json:
    status = commands.parse_status(target)
    return _command(call, card, lambda found, _: commands.move(found, status))


@operation
def judge(
    call: Call,
    card: str,
    implementation: bool = False,
    approved: bool = True,
    comments: str = "",
    changes: tuple[str, ...] = (),
) -> Json:
    gate = Step.WORK_GATE if implementation else Step.SPEC_GATE
    return _command(
        call,
        card,
        lambda found, _: commands.judge(found, gate, approved=approved, comments=comments, changes=changes),
    )


def _command(call: Call, reference: str, rule: Callable[[Card, Project], list[Event]]) -> Json:
    with call.engine.write() as transaction:
        card = find_card(transaction.board, reference)
        transaction.record(card, rule(card, transaction.board.project(card.project_id)), call.actor)
    return _view(call, _once_stopped(call, card))


def _once_stopped(call: Call, card: Card) -> Card:
    """A command that ends a run returns when the run's processes are gone."""
    trouble = call.engine.trouble()
    deadline = time.monotonic() + (0 if trouble is NO_SERVICE else STOP_WAIT_SECONDS)
    while card.run and card.run.stopping and time.monotonic() < deadline:
        time.sleep(0.02)
        with call.engine.read() as board:
            card = board.card(card.id)
    return card


def _view(call: Call, card: Card) -> Json:
    with call.engine.read() as board:
        return card_view(board, card, call.engine.trouble())
