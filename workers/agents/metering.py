"""Arithmetic on the running totals that the CLIs report."""

from collections.abc import Mapping

from msgspec.structs import replace

from events.config import Prices
from events.values import Conversation, Usage


def count(fields: Mapping[str, object], *names: str) -> int:
    return sum(value for name in names if isinstance(value := fields.get(name), int))


def total_before(resumed: Conversation | None, conversation_id: str) -> Usage:
    """Nothing if the agent began another conversation in place of the one that it was to resume."""
    return resumed.total if resumed and resumed.id == conversation_id else Usage()


def since(earlier: Usage, total: Usage) -> Usage:
    cost = None if total.cost_usd is None else round(max(total.cost_usd - (earlier.cost_usd or 0), 0), 9)
    return Usage(
        max(total.input_tokens - earlier.input_tokens, 0),
        max(total.cached_tokens - earlier.cached_tokens, 0),
        max(total.output_tokens - earlier.output_tokens, 0),
        cost,
    )


def priced(usage: Usage, prices: Prices | None) -> Usage:
    """A cost that the agent reports itself stands."""
    if prices is None or usage.cost_usd is not None or not usage.tokens:
        return usage
    fresh = max(usage.input_tokens - usage.cached_tokens, 0)
    cost = fresh * prices.input + usage.cached_tokens * prices.cached + usage.output_tokens * prices.output
    return replace(usage, cost_usd=round(cost / 1_000_000, 9))


def fullest(*accounts: Usage) -> Usage:
    """Of several accounts of the same spending, any of which may have missed a part."""
    return Usage(
        max(usage.input_tokens for usage in accounts),
        max(usage.cached_tokens for usage in accounts),
        max(usage.output_tokens for usage in accounts),
        max((usage.cost_usd for usage in accounts if usage.cost_usd is not None), default=None),
    )
