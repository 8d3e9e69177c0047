"""What opencode saves and does not say.

Through the protocol it gives the tokens of a turn's last answer only, and an error without its status.
"""

import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from events.values import Usage
from workers.agents.acp.spending import amount, dollars
from workers.processes.credentials import opencode_home

_QUERY_SECONDS = 2
_TOTALS = """
    WITH RECURSIVE family(id) AS
        (SELECT ? UNION SELECT s.id FROM session s, family f WHERE s.parent_id = f.id)
    SELECT sum(tokens_input + tokens_cache_read + tokens_cache_write), sum(tokens_cache_read),
           sum(tokens_output + tokens_reasoning), sum(cost)
    FROM session WHERE id IN family
"""
_LAST_STATUS = """
    SELECT json_extract(data, '$.error.data.statusCode') FROM message
    WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1
"""


def saved_usage(environment: Mapping[str, str], session: str) -> Usage:
    """Of the whole session, with its subagents."""
    match _row(environment, _TOTALS, session):
        case (read, cached, written, cost):
            return Usage(amount(read), amount(cached), amount(written), dollars(cost))
    return Usage()


def saved_status(environment: Mapping[str, str], session: str) -> int:
    return amount(next(iter(_row(environment, _LAST_STATUS, session)), 0))


def _row(environment: Mapping[str, str], query: str, session: str) -> tuple[Any, ...]:
    """Empty if the file is not as expected: the agent writes it, and another version may differ."""
    path, deadline = opencode_home(environment).absolute() / "opencode.db", time.monotonic() + _QUERY_SECONDS
    try:
        if path.is_symlink() or not path.is_file():
            return ()
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_QUERY_SECONDS)) as db:
            db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            return tuple(db.execute(query, (session,)).fetchone() or ())
    except (sqlite3.Error, OSError, ValueError):
        return ()
