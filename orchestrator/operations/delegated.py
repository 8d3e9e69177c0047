"""The two changes that a user's own agent may make for them, over MCP. Neither can pass or skip a gate."""

from msgspec.structs import replace

from events.values import Priority
from orchestrator.domain.drafts import Draft
from orchestrator.operations import cards
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json


@shared
def create(
    call: Call,
    title: str,
    description: str = "",
    project: str | None = None,
    priority: Priority = Priority.MEDIUM,
    labels: tuple[str, ...] = (),
    depends_on: tuple[str, ...] = (),
    start: bool = False,
) -> Json:
    """It takes no `Draft`, since one that says `just_do_it` would never meet the spec's gate."""
    draft = Draft(title, description, priority=priority, labels=labels, depends_on=depends_on)
    return cards.create(_by_an_agent(call), draft, project, start)


@shared
def start(call: Call, card: str) -> Json:
    return cards.start(_by_an_agent(call), card)


def _by_an_agent(call: Call) -> Call:
    return replace(call, actor=f"agent:mcp:{call.user}")
