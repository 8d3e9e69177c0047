"""Budgets, which are checked before each launch."""

from events import cards, projects
from events.config import Budget
from events.event import Event
from events.values import Usage
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project

HOUR_MS = 3_600_000
WINDOW_HOURS = 25
"""An hour's spending counts until all of that hour is 24 hours old."""


def add_spending(project: Project, usage: Usage, at: int) -> None:
    if not (usage.input_tokens or usage.output_tokens or usage.cost_usd):
        return
    project.usage += usage
    hour = at // HOUR_MS
    if hour not in project.spent:
        project.spent = {h: spent for h, spent in project.spent.items() if h > hour - WINDOW_HOURS}
    project.spent[hour] = project.spent.get(hour, Usage()) + usage


def _exceeded(usage: Usage, usd: float | None, tokens: int | None) -> str:
    if usd is not None and round(usage.cost_usd or 0, 9) >= usd:
        return f"${usage.cost_usd or 0:.2f} of ${usd:.2f}"
    if tokens is not None and usage.tokens >= tokens:
        return f"{usage.tokens:,} of {tokens:,} tokens"
    return ""


def review_card_budget(card: Card, budget: Budget) -> list[Event]:
    detail = _exceeded(card.usage, budget.card_usd, budget.card_tokens)
    if detail == card.over_budget:
        return []
    return [cards.CardBudgetReached(detail) if detail else cards.CardBudgetRaised()]


def review_daily_budget(project: Project, now: int) -> list[Event]:
    budget = project.config.budget
    total, renews_at = Usage(), None
    if budget.daily_usd is not None or budget.daily_tokens is not None:
        for hour in sorted((h for h in project.spent if h > now // HOUR_MS - WINDOW_HOURS), reverse=True):
            total += project.spent[hour]
            if renews_at is None and _exceeded(total, budget.daily_usd, budget.daily_tokens):
                renews_at = (hour + WINDOW_HOURS) * HOUR_MS
    if renews_at is None:
        return [projects.DailyBudgetRenewed()] if project.over_budget else []
    reached = projects.DailyBudgetReached(_exceeded(total, budget.daily_usd, budget.daily_tokens), renews_at)
    return [] if reached == project.over_budget else [reached]
