"""What the tracker knows of a card, as JSON."""

from orchestrator.domain.board import State
from orchestrator.domain.card import Card
from orchestrator.domain.status import status_of
from orchestrator.operations.views import Json


def tracking_view(board: State, card: Card) -> Json:
    def brief(card_id: str) -> Json:
        other = board.card(card_id)
        return {"id": other.id, "task_number": other.number, "name": other.name, "status": status_of(other)}

    view: Json = {
        "parent": card.parent and brief(card.parent),
        "children": [brief(child) for child in card.children],
        "superseded_by": card.superseded_by and brief(card.superseded_by),
    }
    if tracking := card.tracking:
        view["tracking"] = {
            "origin": tracking.origin,
            "spec_id": tracking.spec_id,
            "acceptance": tracking.acceptance,
            "design": tracking.design,
            "execution_eligible": tracking.eligible,
            "lowest": tracking.lowest,
            "fields": tracking.fields,
        }
    return {key: value for key, value in view.items() if value}
