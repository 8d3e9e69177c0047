"""Codex reports no cost, so a budget in dollars alone cannot hold it."""

from collections.abc import Iterable

from events.config import ProjectConfig, Runtime
from events.errors import HelixError


class Unpriced(HelixError):
    def __init__(self, role: str, otherwise: str = "") -> None:
        super().__init__(
            f"codex reports no cost, so a budget in dollars alone would never stop it as {role}",
            "add `card_tokens` or `daily_tokens` to the budget" + (f", or {otherwise}" if otherwise else ""),
        )


def refuse_unpriced(config: ProjectConfig, names: Iterable[str], role: str, otherwise: str = "") -> None:
    budget = config.budget
    if not (budget.card_usd or budget.daily_usd) or budget.card_tokens or budget.daily_tokens:
        return
    if any(agent and agent.runtime is Runtime.CODEX for agent in map(config.agent, set(names))):
        raise Unpriced(role, otherwise)
