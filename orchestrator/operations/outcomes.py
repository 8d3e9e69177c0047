"""What came of `helix build` or of a steering command."""

import msgspec

from events import cards, log
from orchestrator.autopilot.results import RESULTS
from orchestrator.autopilot.trailers import Effects, trailers_of
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.commands import approve_command
from orchestrator.git.process import printable
from orchestrator.git.repository import open_repository
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json
from orchestrator.projections.board import SqlBoard


@operation
def outcome(call: Call, card_id: str) -> Json:
    """An errand that failed has no trailers, so that no script can take it for an answer."""
    with call.engine.read() as board:
        card = board.card(card_id)
        effects = _effects(board, card)
        filed = [board.card(other) for other in effects.created]
    at_a_gate = card.step not in STAGES and not card.done and not card.failed
    view: Json = {
        "trailers": {},
        "exit_code": 1,
        "result": {},
        "filed": [{"id": other.id, "title": other.name} for other in filed],
        "documents": [*effects.added, *effects.updated],
        "landed": card.landed is not None,
        "approve": approve_command(card) if at_a_gate else None,
    }
    measure = "PASS" if card.done else "FAIL" if card.failed else "PARTIAL"
    common = {"BEAD_ID": card.id, "MEASURE_STATUS": measure, "FOLLOW_ON_CREATED": len(filed)}
    exit_code = int(not (card.done or at_a_gate))
    if not card.errand or card.errand.stage not in RESULTS:
        return view | {"trailers": common, "exit_code": exit_code}
    if not card.reported or card.failed:
        return view
    result = card.reports[-1].result
    trailers = trailers_of(msgspec.convert(result, RESULTS[card.errand.stage]), effects)
    common |= {} if trailers.complete else {"MEASURE_STATUS": "PARTIAL"}
    lines = trailers.lines if "NEXT_ACTION" in trailers.lines else trailers.lines | common
    return view | {"trailers": lines, "exit_code": trailers.exit_code or exit_code, "result": result}


def _effects(board: SqlBoard, card: Card) -> Effects:
    project = board.project(card.project_id)
    since = project.pilot.position if project.pilot and not card.errand else 0
    recorded = log.read(board.db, stream=card.id, after=since, types=["CardsFiled"])
    filings = [one.event for one in recorded if isinstance(one.event, cards.CardsFiled)]
    created = [board.card(card_id) for filing in filings for card_id in filing.created]
    changes = []
    if card.errand and card.work:
        repository = open_repository(project.config.repositories[0].url)
        changes = repository.changes(card.work.base_commit, card.work.commit)
    return Effects(
        added=[printable(change.path) for change in changes if change.added],
        updated=[printable(change.path) for change in changes if not change.added and not change.deleted],
        created=[new.id for new in created],
        changed=[card_id for filing in filings for card_id in filing.changed],
        merged=[card_id for filing in filings for card_id in filing.merged],
        findings=[new.id for new in created if "review-finding" in new.labels],
        epics=[new.id for new in created if new.type == "epic"],
        children=[new.id for new in created if new.parent],
    )
