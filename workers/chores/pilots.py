"""Stops an autopilot run, and its agents, as soon as its command has died."""

from orchestrator.operations.autopilot import end_abandoned
from orchestrator.operations.engine import Engine

WATCHING_SECONDS = 0.2
IDLE_SECONDS = 30


def watch_pilots(engine: Engine) -> float:
    return WATCHING_SECONDS if end_abandoned(engine) else IDLE_SECONDS
