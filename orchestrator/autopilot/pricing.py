"""Only claude can be relied on for a cost, so a budget in dollars alone holds the others only by prices."""

from collections.abc import Iterable

from events.config import AgentConfig, Gate, ProjectConfig, Runtime
from events.errors import HelixError
from events.runtimes import ACP_RUNTIMES
from events.tracking import Terms


class Unpriced(HelixError):
    def __init__(self, agent: AgentConfig, role: str, otherwise: str = "") -> None:
        silent = "codex reports" if agent.runtime is Runtime.CODEX else f"{agent.name} may report"
        super().__init__(
            f"{silent} no cost, so a budget in dollars alone would never stop it as {role}",
            "give that agent `prices`, or add `card_tokens` or `daily_tokens` to the budget"
            + (f", or {otherwise}" if otherwise else ""),
        )


def refuse_unpriced(config: ProjectConfig, names: Iterable[str], role: str, otherwise: str = "") -> None:
    budget = config.budget
    if not (budget.card_usd or budget.daily_usd) or budget.card_tokens or budget.daily_tokens:
        return
    for name in dict.fromkeys(names):
        agents = config.with_fallbacks(name)
        for agent in agents:
            if agent.runtime in (Runtime.CODEX, *ACP_RUNTIMES) and agent.prices is None:
                serves = role if agent is agents[0] else f"the fallback of {agents[0].name}"
                raise Unpriced(agent, serves, otherwise)


def has_agent_gate(config: ProjectConfig) -> bool:
    return Gate.AGENT in (config.approvals.spec, config.approvals.implementation)


def refuse_unpriced_terms(config: ProjectConfig, terms: Terms) -> None:
    refuse_unpriced(config, [terms.agent], "the autopilot's agent", "name another with --agent")
    if terms.command in ("run", "review", "design") or terms.approve or has_agent_gate(config):
        refuse_unpriced(config, [terms.reviewer], "the reviewer", "name another with --review-agent")
