"""How the autopilot stands: `helix status`, `helix next`, and the story of the last run."""

from events import autopilot, log
from events.autopilot import Ending
from events.errors import HelixError
from events.event import TYPES
from events.values import Status
from orchestrator.domain.autopilot import patience, selection
from orchestrator.domain.card import Card
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import Project
from orchestrator.domain.remedies import remedy_for
from orchestrator.domain.status import UNFINISHED
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Cause
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.terms import Wishes, terms_for
from orchestrator.operations.tracker import known_project
from orchestrator.operations.views import Json, event_view, usage_view, wait_now
from orchestrator.operations.why import Inquiry
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

ABANDONED = "its command was killed"
RECENT_ACTIONS = 10
DECISIONS = [name for name, kind in TYPES.items() if kind.__module__ == autopilot.__name__]
_STORY = [
    *DECISIONS,
    "CardTaken",
    "CardFailed",
    "CardsFiled",
    "ReviewReported",
    "AgentPaused",
    "ProjectPaused",
]


def pilot_view(call: Call, board: SqlBoard, project: Project, pilot: Pilot) -> Json:
    """Its first keys are those of the original autopilot's state file."""
    stopped = pilot.stopped
    if not stopped and not call.engine.home.is_flown(pilot.id):
        stopped = autopilot.AutopilotStopped(Ending.INTERRUPTED, ABANDONED)
    inquiry = Inquiry(board, call.engine.trouble(), call.engine.clock())
    held = [] if stopped else [board.card(card_id) for card_id in pilot.held]
    skipped = [card for card in map(board.card, pilot.set_aside) if not card.done]
    ours = [card for card in queries.with_runs(board) if card.project_id == project.id and card.ran_piloted]
    return {
        "current_issue": next((card.id for card in held if not card.errand), ""),
        "focused_epic": pilot.focus,
        "completed_cycles": pilot.cycles,
        "attempted_cycles": pilot.attempted,
        "skipped_count": len(skipped),
        "total_tokens": pilot.usage.tokens,
        "stop_reason": stopped and _verdict(stopped, skipped),
        "last_run": stamp(pilot.started_at),
        "agent": pilot.terms.agent,
        "id": pilot.id,
        "command": pilot.terms.command,
        "reviewer": pilot.terms.reviewer,
        "seconds": ((pilot.stopped_at or call.engine.clock()) - pilot.started_at) / 1000,
        "usage": usage_view(pilot.usage),
        "stop": stopped
        and {"ending": stopped.ending, "next_action": stopped.next_action, "detail": stopped.detail},
        "held": [inquiry.brief(card) | _doing(card) for card in held],
        "agents_ending": sum(map(_is_ending, ours)),
        "waiting": "" if stopped or held else patience.awaited(board, project, pilot),
        "skipped": [inquiry.brief(card) | _if_taken(board, project, pilot, card) for card in skipped],
    }


def _if_taken(board: SqlBoard, project: Project, pilot: Pilot, card: Card) -> Json:
    """That the run has let go of a card says less than what made it let go."""
    wait = patience.wait_under(board, project, card, pilot.grip) if card.released else None
    return {"reason": wait.text, "next_step": remedy_for(card, wait.cause).command} if wait else {}


def _verdict(stopped: autopilot.AutopilotStopped, skipped: list[Card]) -> str:
    if stopped.ending in (Ending.ERROR, Ending.INTERRUPTED):
        return stopped.ending
    return "blocked" if skipped or stopped.ending in (Ending.BLOCKED, Ending.NO_PROGRESS) else "completed"


def _is_ending(card: Card) -> bool:
    return bool(card.run and card.run.stopping)


def _doing(card: Card) -> Json:
    return {
        "stage": card.run and card.run.stage,
        "errand": card.errand is not None,
        "usage": usage_view(card.usage),
    }


@operation
def status(call: Call, project: str | None = None) -> Json:
    with call.engine.read() as board:
        found = known_project(call, board, project)
        open_cards = board.in_status(found.id, UNFINISHED) if found else []
        closed = queries.status_counts(board, found.id).get(Status.DONE, 0) if found else 0
        inquiry = Inquiry(board, call.engine.trouble(), call.engine.clock())
        active = found and found.active_pilot
        active = active if active and call.engine.home.is_flown(active.id) else None
        blocked = [card for card in open_cards if _is_blocked(call, board, card)]
        last = found and found.last_run
        run = pilot_view(call, board, found, last) if found and last else {}
        return {
            "project": found
            and {"id": found.id, "name": found.config.name, "usage": usage_view(found.usage)},
            "tracker": {
                "total": len(open_cards) + closed,
                "open": len(open_cards),
                "closed": closed,
                "ready": queries.count_ready(board, found.id) if found else 0,
                "blocked": len(blocked),
            },
            "run": run,
            "focused_epic": _named(board.card(last.focus)) if last and last.focus else None,
            "claimed": [
                _named(card) | _doing(card) for card in open_cards if (card.grip and active) or card.run
            ],
            "blocked": [inquiry.brief(card) | _named(card) for card in blocked],
            "active_run": active
            and {
                "pid": active.pid,
                "log": str(call.engine.home.pilot_log(active.id)),
                "command": active.terms.command,
            },
            "recent_actions": _story(board, found, last)[-RECENT_ACTIONS:] if found and last else [],
        }


def _named(card: Card) -> Json:
    return {"id": card.id, "number": card.number, "title": card.name}


def _is_blocked(call: Call, board: SqlBoard, card: Card) -> bool:
    """It waits for another card or for a person, and `helix run` would not take it."""
    wait = wait_now(board, card, None)
    if wait is None or card.closes_itself:
        return False
    if wait.cause is Cause.NOT_STARTED:
        return bool(card.unmet)
    if selection.is_free(card) and (wait.cause is Cause.HELD or card.review_due):
        return False
    return wait.cause is Cause.DEPENDENCY or remedy_for(card, wait.cause).needs_a_person


@operation
def next_card(call: Call, project: str | None = None) -> Json | None:
    with call.engine.read() as board:
        found = known_project(call, board, project)
        card = found and selection.next_card(board, found, terms_for(found.config, Wishes()))
        return _named(card) if card else None


@operation
def story(call: Call, project: str | None = None) -> Json:
    """The latest autopilot run's decisions, and why it stopped."""
    with call.engine.read() as board:
        found = known_project(call, board, project)
        pilot = found and (found.last_run or found.pilot)
        if not found or not pilot:
            raise HelixError("this project has had no autopilot run to replay", "give a CARD, --at or --from")
        return {"run": pilot_view(call, board, found, pilot), "events": _story(board, found, pilot)}


def _story(board: SqlBoard, project: Project, pilot: Pilot) -> list[Json]:
    after, until = pilot.position - 1, pilot.stopped_position
    views = []
    for recorded in log.read(board.db, after=after, until=until, project_id=project.id, types=_STORY):
        view = event_view(recorded)
        card_id = view["card_id"] or view["data"].get("card") or view["data"].get("epic")
        card = board.card(card_id) if card_id else None
        if not (card and card.errand and view["type"] == "CardTaken"):
            views.append(view | {"card": card and _named(card)})
    return views
