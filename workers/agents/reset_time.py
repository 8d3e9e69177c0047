"""When a rate limit lifts, read from codex's prose."""

import re
from datetime import datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    rf"try again at (?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)\w*, (?P<year>\d{{4}}),? )?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)\s?(?P<half>am|pm)"
)
_SPAN = re.compile(r"try again in ((?:[\d.]+ ?[a-z]+,? ?)+)")
_PART = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(ms|d|h|m|s)")
_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}


def reset_time(message: str, now: datetime) -> int | None:
    """In milliseconds since the epoch. `now` is local time, as codex's clock text is."""
    message = message.lower()
    moment = None
    if clock := _CLOCK.search(message):
        moment = _on_the_clock(clock, now)
    elif span := _SPAN.search(message):
        seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in _PART.findall(span[1]))
        moment = now + timedelta(seconds=seconds)
    return round(moment.timestamp() * 1000) if moment and moment > now else None


def _on_the_clock(clock: re.Match[str], now: datetime) -> datetime | None:
    hour = int(clock["hour"]) % 12 + (12 if clock["half"] == "pm" else 0)
    try:
        moment = now.replace(hour=hour, minute=int(clock["minute"]), second=0, microsecond=0)
        if clock["month"]:
            moment = moment.replace(int(clock["year"]), _MONTHS.index(clock["month"]) + 1, int(clock["day"]))
        elif moment < now - timedelta(hours=1):
            # A time that has only just passed is a stale message, not tomorrow's.
            moment += timedelta(days=1)
    except ValueError:
        return None
    # The text leaves out the seconds, so the limit may hold until that minute is over.
    return moment + timedelta(minutes=1)
