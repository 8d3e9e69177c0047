"""What `helix commit` needs to know before it touches the checkout."""

from events.config import ProjectConfig
from events.errors import HelixError
from orchestrator.operations.naming import BEAD_KEY, find_card, projects_here
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.tracker import known_project
from orchestrator.operations.views import Json


@operation
def terms(call: Call, card: str | None = None, project: str | None = None) -> Json:
    """`verify` is None where the usual check applies. An imported card's `handle` is its old id."""
    with call.engine.read() as board:
        found = find_card(board, card) if card else None
        owner = board.project(found.project_id) if found else known_project(call, board, project)
        if found and owner and owner not in projects_here(board, call.folder):
            raise HelixError(
                f'card {found.label} is in project "{owner.config.name}", whose repository is not this one'
            )
    config = owner.config if owner else ProjectConfig("")
    view: Json = {"verify": config.verify, "verify_seconds": config.verify_timeout_seconds, "card": None}
    if found:
        handle = found.key.removeprefix(BEAD_KEY) if found.key.startswith(BEAD_KEY) else found.id
        view["card"] = {"id": found.id, "handle": handle, "name": found.name}
    return view
