"""What a write costs on SQLite and on PostgreSQL, and how soon another process hears of it."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import queue
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier
from pathlib import Path

from benchmarks import Row
from events.config import Limits, ProjectConfig, RepositoryConfig
from events.projects import ProjectConfigured, ProjectPaused
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.room import Room
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.following import following
from orchestrator.projections import rebuild
from orchestrator.settings import Settings
from tests.events.writer import work
from tests.postgres_server import running_postgres

LARGE = 100_000
AT_ONCE = 10_000
CARDS = 60
WRITES_A_CARD = 3
PROCESSES = 4


def run() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as name,
        running_postgres(fsync="on", shared_buffers="128MB") as server,
    ):
        home, url = Path(name), server.new_database()
        with closing(_open(home, None)) as sqlite, closing(_open(home, url)) as engine:
            for each in (sqlite, engine):
                _add_projects(each)
            small = _write_ms(engine)
            yield Row("a write on PostgreSQL, against SQLite", small, "ms", _write_ms(sqlite))
            yield Row("from a commit to a follower, p50", _following_ms(engine, home, url), "ms", target=50)
            measure = f"writes of {PROCESSES} processes to a project each, against all to one"
            apart, together = (_rate(home, url, spread) for spread in (PROCESSES, 1))
            yield Row(measure, apart, "/s", together, at_least=True)
            _fill(engine)
            yield Row(
                f"a write on PostgreSQL, {LARGE:,} cards against none", _write_ms(engine), "ms", small, 1.5
            )
            began = time.perf_counter()
            events, difference = rebuild.check(engine.database)
            assert difference is None, difference
            yield Row("`replay --check` on PostgreSQL", events / (time.perf_counter() - began), "/s")


def _open(home: Path, url: str | None) -> Engine:
    engine = Engine(Home(home), Settings(database_url=url))
    engine.workers, engine.trouble = Room(100, 2), lambda: None
    return engine


def _add_projects(engine: Engine) -> None:
    with engine.write() as transaction:
        for name in (f"p{number}" for number in range(PROCESSES + 1)):
            config = ProjectConfig(
                name, repositories=(RepositoryConfig("/r", "main"),), limits=Limits(review=0)
            )
            transaction.append(name, 1, name, ProjectConfigured(config), "user:bench")


def _write_ms(engine: Engine) -> float:
    """Of making a card, claiming its run and ending that."""
    times = []
    for _ in range(CARDS):
        began = time.perf_counter()
        work(engine, "bench", "p0", 1)
        times.append((time.perf_counter() - began) * 1000 / WRITES_A_CARD)
    return statistics.median(times)


def _following_ms(engine: Engine, home: Path, url: str) -> float:
    heard: queue.Queue[float] = queue.Queue()
    delays = []
    with closing(_open(home, url)) as other, following(other, lambda _: heard.put(time.perf_counter())):
        for _ in range(CARDS):
            with engine.write() as transaction:
                transaction.record(
                    transaction.board.project(f"p{PROCESSES}"), [ProjectPaused("")], "user:bench"
                )
            committed = time.perf_counter()
            delays.append((heard.get(timeout=30) - committed) * 1000)
    return statistics.median(delays)


def _meet(everyone: Barrier) -> None:
    """So that all begin to write together."""
    everyone.wait(120)


def _span(home: Path, url: str, project: str) -> tuple[float, float]:
    with closing(_open(home, url)) as engine:
        began = time.time()
        work(engine, "bench", project, 2 * CARDS)
        return began, time.time()


def _rate(home: Path, url: str, projects: int) -> float:
    context = get_context("fork")
    with ProcessPoolExecutor(PROCESSES, context, _meet, (context.Barrier(PROCESSES),)) as pool:
        spans = list(pool.map(partial(_span, home, url), [f"p{n % projects}" for n in range(PROCESSES)]))
    seconds = max(end for _, end in spans) - min(began for began, _ in spans)
    return PROCESSES * 2 * CARDS * WRITES_A_CARD / seconds


def _fill(engine: Engine) -> None:
    for _ in range(LARGE // AT_ONCE):
        with engine.write() as transaction:
            project, first = transaction.board.project("p0"), transaction.board.next_number(AT_ONCE)
            for number in range(first, first + AT_ONCE):
                add_card(transaction, project, Draft(f"Card {number}"), "user:bench", number=number)
