"""What a claude process spent, whether or not it lived to say so."""

import glob
from pathlib import Path

from events.values import Usage
from workers.agents.metering import count, fullest
from workers.agents.records import Record, records_in


class ClaudeMeter:
    """Adds up the stream. Only a `result` has a price, so messages after the last one are unpriced."""

    def __init__(self) -> None:
        self.total: Usage | None = None
        """The whole session's, as of the last `result`."""
        self._settled = Usage()
        self._open: dict[str, Usage] = {}

    @property
    def spent(self) -> Usage:
        return sum(self._open.values(), self._settled)

    def take(self, record: Record) -> None:
        match record:
            case {"type": "assistant", "message": {"id": str(message), "usage": dict(fields)}}:
                self._raise(message, fields)
            # An `assistant` record has the output count from before the message was written.
            case {"api_message_id": str(message), "event": {"type": "message_delta", "usage": dict(fields)}}:
                self._raise(message, fields)
            case {"type": "result"}:
                if isinstance(models := record.get("modelUsage"), dict):
                    self.total = _of_models(models)
                if isinstance(models := record.get("model_usage_since_last_result"), dict):
                    self._settled += _of_models(models)
                    self._open.clear()

    def _raise(self, message: str, fields: Record) -> None:
        sent = count(fields, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        usage = Usage(sent, count(fields, "cache_read_input_tokens"), count(fields, "output_tokens"))
        self._open[message] = fullest(usage, self._open.get(message, usage))


def cap_arguments(dollars: float) -> list[str]:
    """Only claude knows its cost while it works, so it holds itself to the rest. It refuses a cap of 0."""
    return ["--max-budget-usd", f"{max(dollars, 0) + 1e-9:.9f}"]


def saved_total(claude_home: Path, session_id: str) -> Usage | None:
    """Claude saves its running total as it exits, also on SIGTERM, and counts on from it when resumed."""
    total = None
    for transcript in claude_home.glob(f"projects/*/{glob.escape(session_id)}.jsonl"):
        for record in records_in(transcript):
            match record:
                case {"type": "cost-state", "modelUsage": dict(models)}:
                    total = _of_models(models)
    return total


def _of_models(models: Record) -> Usage:
    total = Usage()
    for fields in models.values():
        if isinstance(fields, dict):
            cost = fields.get("costUSD")
            total += Usage(
                count(fields, "inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"),
                count(fields, "cacheReadInputTokens"),
                count(fields, "outputTokens"),
                cost if isinstance(cost, int | float) else None,
            )
    return total
