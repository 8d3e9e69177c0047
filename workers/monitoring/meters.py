"""Reads the log for `/metrics`. A chore keeps it near the end, so a scrape has little to catch up on."""

import threading
from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from events import log
from events.rows import PAGE
from orchestrator.domain.decision import SERVICE
from orchestrator.domain.evolve import HANDLERS
from orchestrator.operations import hosts
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from workers.monitoring import gauges
from workers.monitoring.census import Census
from workers.monitoring.tallies import Tallies

EVERY_SECONDS = 10


class Meters(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._census: Census | None = None
        with engine.read() as board:
            self._position, self._tallies = log.head(board.db)[0], Tallies(board)

    def keep_up(self) -> float:
        with self._lock, self._engine.read() as board:
            self._caught_up(board)
        return EVERY_SECONDS

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        engine = self._engine
        with self._lock, engine.read() as board:
            waiting = self._caught_up(board).waiting(board, engine.trouble())
            projects, tallied = queries.projects(board), list(self._tallies.registry.collect())
        yield from gauges.of_projects(projects, waiting)
        yield from gauges.of_hosts(hosts.listing(Call(engine, SERVICE)))
        for metric in tallied:
            metric.samples = [sample for sample in metric.samples if not sample.name.endswith("_created")]
            yield metric

    def _caught_up(self, board: SqlBoard) -> Census:
        # The last position falls only when a backup has been restored.
        if (head := log.head(board.db)[0]) < self._position:
            self._position, self._census = head, None
        while self._position < head:
            # A board keeps each card that it has loaded, so each page has a board of its own.
            paged = SqlBoard(board.db)
            for recorded in list(log.read(board.db, after=self._position, until=head, limit=PAGE)):
                if self._census and type(recorded.event) in HANDLERS:
                    self._census.note(paged, paged.card(recorded.stream))
                self._tallies.observe(paged, recorded)
                self._position = recorded.position
        self._census = self._census or Census(board)
        return self._census
