"""Times and durations as text."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

DAY_MS = 86_400_000
_EPOCH = datetime.fromtimestamp(0, UTC)


def stamp(at: int) -> str:
    """RFC 3339 in UTC, with milliseconds. A card has ten times to show, mostly within a few minutes."""
    return f"{_minute(at // 60_000)}:{at // 1000 % 60:02}.{at % 1000:03}Z"


@lru_cache(maxsize=256)
def _minute(minutes: int) -> str:
    return (_EPOCH + timedelta(minutes=minutes)).isoformat(timespec="minutes").removesuffix("+00:00")


def span(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, whole_seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {whole_seconds:02}s"
