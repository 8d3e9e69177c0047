"""What a running card says of itself, as the keys that it adds to the card's JSON."""

from orchestrator.domain.card import Card
from orchestrator.domain.in_card import session_of
from orchestrator.operations.engine import NO_SERVICE, Engine
from orchestrator.operations.views import Json


def live_view(engine: Engine, card: Card) -> Json:
    """Empty, at no cost, for a card that is not running."""
    session = session_of(card)
    if session is None or (card.run and engine.trouble() is NO_SERVICE):
        return {}
    pulse = engine.pulses.get(card.id, session)
    context = pulse.context
    view = {
        "status_line": pulse.status,
        "activity": "question" if pulse.asked_at else pulse.activity,
        "context_usage": context
        and {
            "tokens": context.tokens,
            "window": context.window,
            "percent": min(round(100 * context.tokens / context.window), 100),
            "input_tokens": context.input_tokens,
            "output_tokens": context.output_tokens,
        },
    }
    return {key: value for key, value in view.items() if value}
