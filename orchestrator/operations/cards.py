"""Operations that drive a card through its stages. Each gives the card as it then stands."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from events.errors import HelixError
from events.event import Event
from events.values import Branching, Part, Status
from orchestrator.domain import commands, editing, reverting
from orchestrator.domain.card import Card, Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.domain.status import COLUMNS
from orchestrator.git import remotes
from orchestrator.git.landing import undoing
from orchestrator.git.places import parts_of, places_of
from orchestrator.git.repository import branch_ref, checked_ref_name
from orchestrator.operations import access, uploads
from orchestrator.operations.engine import NO_SERVICE
from orchestrator.operations.naming import find_agent, find_card, find_dependencies, find_project, nearest
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, card_view

STOP_WAIT_SECONDS = 20


@shared
def create(
    call: Call,
    draft: Draft,
    project: str | None = None,
    start: bool = False,
    now: bool = False,
    assignee: str = "",
    files: tuple[uploads.Upload, ...] = (),
) -> Json:
    """Attachments come with the card, so that one which is pulled at once does not begin without them."""
    if draft.tracking or draft.errand or draft.key:
        raise HelixError("a new card cannot have a key, or be the autopilot's")
    with uploads.stored(call.engine, files) as attachments:
        with call.engine.read() as board:
            found = find_project(board, project, call.folder)
        if draft.branching:
            _check_branches(found, draft.branching)
        with call.engine.write() as transaction:
            board = transaction.board
            owner = board.project(found.id)
            draft = replace(draft, agent=draft.agent and find_agent(owner, draft.agent))
            dependencies = find_dependencies(board, draft.depends_on)
            proposed = call.actor.startswith("agent:")
            card = add_card(
                transaction, owner, draft, call.actor, dependencies=dependencies, proposed=proposed
            )
            events = editing.attach(card, attachments)
            if assignee:
                user = access.find_member(board, owner.config.organization_id, assignee, call.user)
                events += editing.assign(card, user)
            transaction.record(
                card, events + (commands.start(card, owner, now=now) if start else []), call.actor
            )
    return settled_view(call, card)


def _check_branches(project: Project, branching: Branching) -> None:
    if branching.prefix:
        checked_ref_name(f"{branching.prefix[:200]}-1")
    commands.check_length("branch prefix", branching.prefix, 100)
    for branch in filter(None, (branching.base, branching.start)):
        if not project.config.repositories:
            raise HelixError(f"the project has no repository, and so no branch {branch}")
        place = places_of(project.config)[0]
        # A clone has only the branches that have been asked for.
        if place.remote and place.repository.resolve(branch_ref(branch)) == [None]:
            remotes.mirror(place, branch)
        place.repository.tip(branch)


@shared
def start(call: Call, card: str, now: bool = False, agent: str = "") -> Json:
    with call.engine.write() as transaction:
        found = find_card(transaction.board, card)
        project = transaction.board.project(found.project_id)
        if agent:
            transaction.record(
                found, editing.switch_agent(found, project, find_agent(project, agent)), call.actor
            )
        transaction.record(found, commands.start(found, project, now=now), call.actor)
    return settled_view(call, found)


@shared
def start_failed(call: Call, project: str | None = None, now: bool = False) -> list[Json]:
    with call.engine.write() as transaction:
        found = find_project(transaction.board, project, call.folder)
        failed = transaction.board.in_status(found.id, (Status.SPEC_FAILED, Status.IMPLEMENTATION_FAILED))
        for card in failed:
            transaction.record(card, commands.start(card, found, now=now), call.actor)
    return [settled_view(call, card) for card in failed]


@shared
def stop(call: Call, card: str) -> Json:
    return run_command(call, card, lambda found, _: commands.stop(found))


@shared
def move(call: Call, card: str, target: str) -> Json:
    status = find_status(target)
    return run_command(call, card, lambda found, _: commands.move(found, status))


@shared
def judge(
    call: Call,
    card: str,
    implementation: bool = False,
    approved: bool = True,
    comments: str = "",
    changes: tuple[str, ...] = (),
) -> Json:
    return judge_all(call, (card,), implementation, approved, comments, changes)[0]


@shared
def judge_all(
    call: Call,
    cards: tuple[str, ...],
    implementation: bool = False,
    approved: bool = True,
    comments: str = "",
    changes: tuple[str, ...] = (),
) -> list[Json]:
    """If one card cannot be judged, none is."""
    gate = Step.WORK_GATE if implementation else Step.SPEC_GATE
    with call.engine.write() as transaction:
        found = {card.id: card for card in (find_card(transaction.board, reference) for reference in cards)}
        for card in found.values():
            verdict = commands.judge(card, gate, approved=approved, comments=comments, changes=changes)
            transaction.record(card, verdict, call.actor)
    return [settled_view(call, card) for card in found.values()]


@shared
def revert(call: Call, card: str) -> Json:
    """Gives the new card that undoes it."""
    with call.engine.read() as board:
        found = find_card(board, card)
        places = places_of(board.project(found.project_id).config, found.branching)
    landed = reverting.landing_of(found)
    parts = parts_of(places, landed)
    if gone := [
        p.repository
        for p in landed.parts
        if p.moves and len(parts) < len(landed.parts) and p not in parts.values()
    ]:
        raise HelixError(
            f"{found.label} landed in {gone[0]}, which the project no longer has", "attach it again"
        )
    undone = [
        Part(
            place.name,
            undoing(place.repository, part.commit, part.parent) if part.moves else part.commit,
            part.commit,
        )
        for place, part in parts.items()
    ]
    with call.engine.write() as transaction:
        new = reverting.revert(transaction, transaction.board.card(found.id), undone, call.actor)
    return settled_view(call, new)


def find_status(target: str) -> Status:
    try:
        return commands.parse_status(target)
    except HelixError as error:
        near = nearest(target.lower(), [*Status, *COLUMNS.values(), "review"])
        raise HelixError(error.message, near or error.hint) from None


def run_command(call: Call, reference: str, rule: Callable[[Card, Project], list[Event]]) -> Json:
    with call.engine.write() as transaction:
        card = find_card(transaction.board, reference)
        transaction.record(card, rule(card, transaction.board.project(card.project_id)), call.actor)
    return settled_view(call, card)


def settled_view(call: Call, card: Card) -> Json:
    """A command that ends a run returns when the run's processes are gone."""
    deadline = time.monotonic() + (0 if call.engine.trouble() is NO_SERVICE else STOP_WAIT_SECONDS)
    while card.run and card.run.stopping and time.monotonic() < deadline:
        time.sleep(0.02)
        with call.engine.read() as board:
            card = board.card(card.id)
    with call.engine.read() as board:
        return card_view(board, card, call.engine.trouble())
