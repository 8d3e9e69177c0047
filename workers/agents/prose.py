"""Whose fault an error is, for the agents that report one only in words."""

import re
from datetime import datetime

from events.values import Outage
from workers.agents.adapter import failure, outage
from workers.agents.interface import Report
from workers.agents.reset_time import reset_time

_STATUS = re.compile(r"status:? (\d{3})")
_LIMIT = re.compile(
    r"usage limit|rate.?limit|quota|out of credits|spend (cap|limit)|credit balance|too many requests", re.I
)
_LOGIN = re.compile(
    r"missing environment variable|not logged in|(log|sign) ?in again|refresh token"
    r"|authentication (required|error|failed)|api.?key (is )?(missing|not)|(invalid|missing) api.?key",
    re.I,
)
_PROVIDER = re.compile(
    r"high demand|at capacity|overloaded|stream disconnected|error sending request|connection|network"
    r"|timed out|timeout|retry limit|model\b.*\b(not supported|does not exist|not found)"
    r"|fetch failed|(unable to|cannot) connect|server error",
    re.I,
)
_TOO_LONG = re.compile(r"context.(window|length)", re.I)


def classify(program: str, message: str, login_remedy: str, status: int = 0) -> Report:
    """`status` is the provider's HTTP status, if it is known apart from the message."""
    status = status or (int(found[1]) if (found := _STATUS.search(message)) else 0)
    cause = f"{program}: {message}"
    if status in (401, 403) or _LOGIN.search(message):
        return outage(Outage.LOGIN, cause, login_remedy)
    if status in (402, 429) or _LIMIT.search(message):
        return outage(Outage.RATE_LIMIT, cause, resets_at=reset_time(message, datetime.now()))
    if status >= 500 or status in (404, 408) or (_PROVIDER.search(message) and not _TOO_LONG.search(message)):
        return outage(Outage.PROVIDER, cause)
    return failure(cause)
