"""Ends back-offs and pauses when their time comes."""

from events import log
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries

LONGEST_SLEEP_SECONDS = 5
"""A sleep does not count the time that a laptop is suspended, so none may be long."""


def wake_when_due(engine: Engine) -> float:
    with engine.read() as board:
        due = queries.next_wake(board)
        now = max(engine.clock(), log.head(board.db)[1])
    if due is None:
        return LONGEST_SLEEP_SECONDS
    if due > now:
        return min((due - now) / 1000, LONGEST_SLEEP_SECONDS)
    runs.wake(engine)
    return 0
