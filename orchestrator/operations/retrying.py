"""An operation that gave way in a deadlock is simply done again."""

import functools
import random
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from events.database import Deadlocked

TRIES = 5
PAUSE_SECONDS = 0.05

F = TypeVar("F", bound=Callable[..., Any])


class _Commits(threading.local):
    count = 0


commits = _Commits()
"""Of this thread. An operation that has stored something is never repeated."""


def retrying(function: F) -> F:
    @functools.wraps(function)
    def retried(*arguments: Any, **options: Any) -> Any:
        before = commits.count
        for tries in range(1, TRIES):
            try:
                return function(*arguments, **options)
            except Deadlocked:
                if commits.count != before:
                    raise
            time.sleep(random.uniform(0, PAUSE_SECONDS * tries))
        return function(*arguments, **options)

    return cast(F, retried)
