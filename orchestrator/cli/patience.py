"""A command that follows the log waits out an outage of the database."""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from events.errors import HelixError

UNAVAILABLE = 503
RETRY_SECONDS = 0.5

F = TypeVar("F", bound=Callable[..., Any])


def patient(read: F) -> F:
    """Only once it has had an answer: a database that was never there is an error at once."""
    answered = False

    @functools.wraps(read)
    def patiently(*arguments: Any, **options: Any) -> Any:
        nonlocal answered
        told = False
        while True:
            try:
                answer, answered = read(*arguments, **options), True
                return answer
            except HelixError as error:
                if error.http_status != UNAVAILABLE or not answered:
                    raise
                if not told:
                    print(f"notice: {error.message}; trying again until it works", file=sys.stderr)
                told = True
            time.sleep(RETRY_SECONDS)

    return cast(F, patiently)
