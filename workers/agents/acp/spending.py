"""The several ways in which ACP agents tell what they have spent."""

from msgspec.structs import replace

from events.values import Usage
from workers.agents.metering import fullest
from workers.agents.records import Record


def amount(value: object) -> int:
    return value if isinstance(value, int) and 0 < value <= 10**12 else 0


def dollars(value: object) -> float | None:
    """Agents give 0 for a model whose price they do not know."""
    return float(value) if isinstance(value, int | float) and 0 < value <= 10**6 else None


class Spending:
    """`context_is_billed` is for an agent that gives its context's size once for each answer."""

    def __init__(self, *, context_is_billed: bool) -> None:
        self._context_is_billed = context_is_billed
        self._answers = Usage()
        self._turn: Usage | None = None
        self._contexts = 0
        self._session_cost: float | None = None

    def take_update(self, update: Record) -> None:
        match update:
            case {"_meta": {"usage": dict(fields)}}:
                self._answers += _usage(fields)
            case {"sessionUpdate": "usage_update"}:
                self._contexts += amount(update.get("used")) if self._context_is_billed else 0
                match update.get("cost"):
                    case {"currency": "USD", "amount": cost}:
                        self._session_cost = dollars(cost) or self._session_cost

    def take_result(self, result: Record) -> None:
        if isinstance(fields := result.get("usage"), dict):
            self._turn = _usage(fields)

    def total(self, earlier: Usage) -> Usage:
        """The session's, given what it had spent before this process."""
        total = earlier + fullest(self._answers, self._turn or Usage(self._contexts))
        if (cost := self._session_cost) is None:
            return total
        # A total that has fallen is counted from this process's start.
        before = earlier.cost_usd or 0
        return replace(total, cost_usd=cost if cost >= before - 1e-9 else before + cost)


def _usage(fields: Record) -> Usage:
    """Some agents leave the cache out of `inputTokens`, but not out of the total."""
    written = amount(fields.get("outputTokens"))
    read = max(amount(fields.get("inputTokens")), amount(fields.get("totalTokens")) - written)
    return Usage(read, min(read, amount(fields.get("cachedReadTokens"))), written)
