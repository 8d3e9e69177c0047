"""The service's output: readable on a terminal, JSON otherwise."""

import logging
import os
import sys
from collections.abc import Sequence

import structlog
from redis import RedisError
from rq.exceptions import InvalidJobOperation, NoSuchJobError

from events.cards import CardCreated, CardFailed, LandingBlocked, LandingRejected, NoticePosted, RunClaimed
from events.event import Recorded
from events.projects import AgentPaused, DailyBudgetReached, ProjectPaused
from orchestrator.domain.waits import first_line
from orchestrator.settings import Settings

_LEVELS = {
    **dict.fromkeys([CardCreated, RunClaimed], logging.DEBUG),
    **dict.fromkeys(
        [
            AgentPaused,
            CardFailed,
            DailyBudgetReached,
            LandingBlocked,
            LandingRejected,
            NoticePosted,
            ProjectPaused,
        ],
        logging.WARNING,
    ),
}
_FIELDS = (
    "run_id",
    "stage",
    "attempt",
    "agent",
    "outcome",
    "commit",
    "detail",
    "cause",
    "problem",
    "reason",
    "text",
)

logger = structlog.get_logger()


def configure(settings: Settings) -> None:
    terminal = sys.stderr.isatty()
    readable = settings.log_format == "console" or (settings.log_format == "auto" and terminal)
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if readable else "iso", utc=not readable),
        structlog.processors.format_exc_info,
    ]
    colors = terminal and not os.environ.get("NO_COLOR")
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(colors=colors, pad_event_to=18, sort_keys=False, repr_native_str=True)
        if readable
        else structlog.processors.JSONRenderer()
    )
    # Through `logging`, whose handlers do not raise when stderr is closed or its disk is full.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("workers").setLevel(settings.log_level.upper())
    logging.getLogger("rq.worker").addFilter(_is_news)
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: logging.getLogger("workers"),
    )


def _is_news(record: logging.LogRecord) -> bool:
    """The pool reports a lost Redis once, and a job's record that has gone from Redis is no loss."""
    error = record.exc_info[1] if record.exc_info else sys.exception()
    return "Redis" not in str(record.msg) and not isinstance(
        error, RedisError | InvalidJobOperation | NoSuchJobError
    )


def log_events(batch: Sequence[Recorded]) -> None:
    for recorded in batch:
        event = recorded.event
        about = (
            "card_id"
            if recorded.stream.startswith("spt_")
            else "project_id"
            if recorded.project_id
            else "stream"
        )
        fields = {name: first_line(str(value)) for name in _FIELDS if (value := getattr(event, name, None))}
        level = _LEVELS.get(type(event), logging.INFO)
        logger.log(
            level, type(event).__name__, **{about: recorded.stream}, **fields, position=recorded.position
        )
