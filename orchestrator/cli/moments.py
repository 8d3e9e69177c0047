"""A moment in the log, as a person types it. It is read here, since only here is their time zone known."""

import re
import time
from datetime import datetime, timedelta
from datetime import time as clock
from typing import Any

import click

_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["w", "week", "weeks"], 7 * 86400),
}
_PART = r"(\d{1,9}(?:\.\d+)?) ?([a-z]+) ?"


class Moment(click.ParamType[dict[str, int]]):
    """Gives `{"position": n}` or `{"at": milliseconds}`."""

    name = "position|time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> dict[str, int]:
        text = " ".join(str(value).lower().split())
        if re.fullmatch(r"\d{1,18}", text):
            return {"position": int(text)}
        try:
            return {"at": round(_seconds(text) * 1000)}
        except (ValueError, KeyError, OverflowError):
            self.fail(f'{value!r} is no position or time; try 120, "2h ago", 07:30 or 2027-01-02T07:30:00Z')


class Deadline(click.ParamType[int]):
    """Gives milliseconds since the epoch."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return round(_seconds(" ".join(str(value).lower().split()), ahead=True) * 1000)
        except (ValueError, KeyError, OverflowError):
            self.fail(f"{value!r} is no time; try 07:00, 8h or 2027-01-02T07:00:00Z")


def _seconds(text: str, *, ahead: bool = False) -> float:
    """A time with no zone is local. A clock time alone is the last one that has passed, or the next ahead."""
    if text == "now":
        return time.time()
    if re.fullmatch(f"(?:{_PART})+", length := text.removesuffix("ago")):
        seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, length))
        return time.time() + (seconds if ahead and length == text else -seconds)
    if re.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)?", text):
        now = datetime.now()
        today = datetime.combine(now, clock.fromisoformat(text if text[2] == ":" else f"0{text}"))
        return (today + timedelta(days=(today <= now) - (not ahead))).timestamp()
    return datetime.fromisoformat(text.upper()).timestamp()
