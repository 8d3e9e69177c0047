"""Beginning, watching and ending an autopilot run.

Its lease is a file lock that its command holds, so the kernel ends the lease however that process ends.
"""

from msgspec.structs import replace

from events import cards, log
from events.autopilot import Ending
from events.errors import HelixError
from events.event import Recorded
from events.tracking import Terms
from events.values import Stage
from orchestrator.autopilot.pricing import refuse_unpriced_terms
from orchestrator.autopilot.review_scope import review_scope
from orchestrator.autopilot.trailers import NOTHING_READY
from orchestrator.domain import commands
from orchestrator.domain.autopilot import errands, lifetime, selection
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.operations import lifecycle
from orchestrator.operations.engine import Engine, Transaction
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.terms import Wishes, terms_for
from orchestrator.operations.tracker import check_branch, project_here
from orchestrator.operations.views import Json, event_view
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

PAGE = 1000


@operation
def begin(call: Call, pilot_id: str, pid: int, wishes: Wishes, project: str | None = None) -> Json:
    """`position` is where to watch from, and `card_id` the one card of any command but `run`."""
    with call.engine.write() as transaction:
        position = transaction.position
        found = project_here(call, transaction, project)
        check_branch(call, found)
        _end_if_abandoned(call.engine, transaction, found)
        terms = terms_for(found.config, wishes)
        refuse_unpriced_terms(found.config, terms)
        if wishes.command != "run":
            terms = replace(terms, card=_card_for(call, transaction, found, wishes, terms).id)
        lifetime.begin(transaction, found, pilot_id, terms, pid, call.actor)
    return {"project_id": found.id, "position": position, "card_id": terms.card}


def _card_for(call: Call, transaction: Transaction, project: Project, wishes: Wishes, terms: Terms) -> Card:
    board = transaction.board
    if wishes.stage and not wishes.card:
        commands.check_length("scope", wishes.scope + "".join(wishes.options.values()))
        if wishes.stage is Stage.REVIEW:
            # A scope that names nothing is refused now, not after four attempts.
            review_scope(board, project, wishes.scope)
        errand = errands.errand_for(terms, wishes.stage, wishes.scope, **wishes.options)
        return add_card(transaction, project, errands.draft_for(errand, wishes.text), call.actor)
    card = find_card(board, wishes.card) if wishes.card else selection.next_card(board, project, terms)
    if card is None:
        raise HelixError(NOTHING_READY, "add one with `helix triage`, or see `helix why`")
    if card.project_id != project.id:
        raise HelixError(f'card {card.label} is not in project "{project.config.name}"')
    if card.done or card.failed or (card.hold and card.step in STAGES):
        transaction.record(card, commands.start(card, project), call.actor)
    return card


@operation
def end(call: Call, project_id: str, pilot_id: str) -> None:
    with call.engine.write() as transaction:
        project = transaction.board.project(project_id)
        if project.active_pilot and project.active_pilot.id == pilot_id:
            lifetime.stop(transaction, project, Ending.INTERRUPTED, f"{call.actor} interrupted it")


def end_abandoned(engine: Engine) -> bool:
    """Stops each autopilot run whose command has died. Gives whether any is still at work."""
    with engine.read() as board:
        piloted = queries.piloted(board)
    abandoned = [
        project.id for project in piloted if project.pilot and not engine.home.is_flown(project.pilot.id)
    ]
    if abandoned:
        with engine.write() as transaction:
            for project_id in abandoned:
                _end_if_abandoned(engine, transaction, transaction.board.project(project_id))
    return len(abandoned) < len(piloted)


def _end_if_abandoned(engine: Engine, transaction: Transaction, project: Project) -> None:
    if (pilot := project.active_pilot) and not engine.home.is_flown(pilot.id):
        lifetime.stop(transaction, project, Ending.INTERRUPTED, lifecycle.ABANDONED)
        engine.home.pilot_lock(pilot.id).unlink(missing_ok=True)


@operation
def watch(call: Call, project_id: str, pilot_id: str, after: int) -> Json:
    """The project's events since a position, and how the run stands after the last of them."""
    with call.engine.read() as board:
        project = board.project(project_id)
        page = list(log.read(board.db, after=after, project_id=project_id, limit=PAGE))
        pilot = next((p for p in (project.pilot, project.earlier_run) if p and p.id == pilot_id), None)
        if pilot is None:
            raise HelixError("this autopilot run has ended, and another has begun", "see `helix status`")
        return {
            "events": [_with_its_card(call, board, recorded) for recorded in page],
            "position": page[-1].position if page else after,
            "more": len(page) == PAGE,
            "run": lifecycle.pilot_view(call, board, project, pilot),
            "ready": queries.count_ready(board, project_id),
        }


def _with_its_card(call: Call, board: SqlBoard, recorded: Recorded) -> Json:
    view, event = event_view(recorded), recorded.event
    card_id = view["card_id"] or getattr(event, "card", "") or getattr(event, "epic", "")
    if card_id:
        card = board.card(card_id)
        view["card"] = {
            "id": card.id,
            "number": card.number,
            "name": card.name,
            "errand": card.errand is not None,
        }
        view["card"]["failed"] = card.failed
    if isinstance(event, cards.RunEnded) or (
        isinstance(event, cards.RunDispatched) and event.stage is not Stage.LAND
    ):
        view["transcript"] = str(call.engine.home.run_log(card_id, event.run_id))
    return view
