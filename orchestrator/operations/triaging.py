"""Filing an issue for the autopilot."""

from events.tracking import Origin
from orchestrator.domain.filing import add_card, supersede
from orchestrator.operations.issues import Issue, draft_for
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.tracker import project_here
from orchestrator.operations.tracking_view import tracking_view
from orchestrator.operations.views import Json, card_view


@operation
def triage(call: Call, issue: Issue, project: str | None = None) -> Json:
    with call.engine.write() as transaction:
        board = transaction.board
        owner = project_here(call, transaction, project)
        parent_id = find_card(board, issue.parent).id if issue.parent else ""
        draft = draft_for(issue, Origin.TRIAGED, parent_id=parent_id)
        dependencies = [find_card(board, name) for name in issue.deps]
        successor = find_card(board, issue.superseded_by) if issue.superseded_by else None
        replaced = find_card(board, issue.replaces) if issue.replaces else None
        card = add_card(transaction, owner, draft, call.actor, dependencies=dependencies)
        for old, new in ((card, successor), (replaced, card)):
            if old and new:
                transaction.record(old, supersede(board, old, new), call.actor, transaction.last)
    with call.engine.read() as board:
        return card_view(board, card, call.engine.trouble()) | tracking_view(board, card)
