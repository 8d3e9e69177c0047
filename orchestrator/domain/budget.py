"""Budgets, which are checked before each launch and while an agent works."""

from events import cards, projects
from events.config import Budget
from events.event import Event
from events.values import Usage
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.times import DAY_MS

SLICE_MS = 300_000
"""What is spent within one slice is kept as one sum at its latest time, which bounds a project's state."""


def add_spending(project: Project, usage: Usage, at: int) -> None:
    if not (usage.input_tokens or usage.output_tokens or usage.cost_usd):
        return
    project.usage += usage
    latest = next(reversed(project.spent), None)
    if latest is not None and latest // SLICE_MS == at // SLICE_MS:
        usage += project.spent.pop(latest)
    else:
        project.spent = _last_day(project, at)
    project.spent[at] = usage


def _last_day(project: Project, now: int) -> dict[int, Usage]:
    return {at: usage for at, usage in project.spent.items() if at > now - DAY_MS}


def _spent_today(project: Project, now: int) -> Usage:
    return sum(_last_day(project, now).values(), Usage())


def _exceeded(usage: Usage, usd: float | None, tokens: int | None) -> str:
    if usd is not None and round(usage.cost_usd or 0, 9) >= usd:
        return f"${usage.cost_usd or 0:.2f} of ${usd:.2f}"
    if tokens is not None and usage.tokens >= tokens:
        return f"{usage.tokens:,} of {tokens:,} tokens"
    return ""


def card_overrun(card: Card, budget: Budget, live: Usage) -> str:
    """Empty while within the budget. `live` is what the log does not hold yet."""
    return _exceeded(card.usage + live, budget.card_usd, budget.card_tokens)


def daily_overrun(project: Project, now: int, live: Usage) -> str:
    budget = project.config.budget
    return _exceeded(_spent_today(project, now) + live, budget.daily_usd, budget.daily_tokens)


def dollars_left(project: Project, card: Card, now: int) -> float | None:
    """Under the tighter of the two budgets."""
    budget = project.config.budget
    accounts = ((budget.card_usd, card.usage), (budget.daily_usd, _spent_today(project, now)))
    return min((usd - (spent.cost_usd or 0) for usd, spent in accounts if usd is not None), default=None)


def review_card_budget(card: Card, budget: Budget) -> list[Event]:
    detail = card_overrun(card, budget, Usage())
    if detail == card.over_budget:
        return []
    return [cards.CardBudgetReached(detail) if detail else cards.CardBudgetRaised()]


def review_daily_budget(project: Project, now: int) -> list[Event]:
    budget = project.config.budget
    total, renews_at = Usage(), None
    if budget.daily_usd is not None or budget.daily_tokens is not None:
        for at, usage in reversed(_last_day(project, now).items()):
            total += usage
            if renews_at is None and _exceeded(total, budget.daily_usd, budget.daily_tokens):
                renews_at = at + DAY_MS
    if renews_at is None:
        return [projects.DailyBudgetRenewed()] if project.over_budget else []
    reached = projects.DailyBudgetReached(_exceeded(total, budget.daily_usd, budget.daily_tokens), renews_at)
    return [] if reached == project.over_budget else [reached]
