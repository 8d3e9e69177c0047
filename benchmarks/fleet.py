"""100 projects, 100,000 cards and 200 sleeping agents on four worker hosts, with PostgreSQL and Redis.

Every card is implemented and landed. An agent sleeps until it is woken, so the pace is the benchmark's:
first none ends, then one at a time, then many at once.
"""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import os
import shutil
import signal
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil

from benchmarks import Row
from events.config import AgentConfig, Approvals, Gate, Limits, ProjectConfig, RepositoryConfig, Runtime
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.operations.configuring import configure
from tests.fleet import Fleet, running_fleet
from tests.harness import eventually
from tests.postgres_server import PostgresServer, running_postgres
from tests.redis_server import running_redis

PROJECTS = int(os.environ.get("BENCH_PROJECTS", 100))
CARDS = int(os.environ.get("BENCH_CARDS", 100_000))
AGENTS = int(os.environ.get("BENCH_AGENTS", 200))
HOSTS = 4
IDLE_SECONDS = 10
ONE_BY_ONE = 20
AT_ONCE = AGENTS // 4
PATIENCE_SECONDS = 600

_AGENT = 'sleep 3600 & echo "$! $HELIX_CARD_NAME" >> "$0"; wait; echo done > "$HELIX_CARD_ID"'


class _Meter:
    """What each part has used since this was made."""

    def __init__(self, parts: dict[str, list[psutil.Process]], postgres: PostgresServer) -> None:
        self._parts, self._postgres = parts, postgres
        self._before, self._began = self._totals(), time.monotonic()

    def read(self) -> tuple[dict[str, float], float]:
        """CPU seconds by part, the database's `transactions`, and the seconds that have passed."""
        used = {name: total - self._before[name] for name, total in self._totals().items()}
        return used, time.monotonic() - self._began

    def _totals(self) -> dict[str, float]:
        totals = {}
        for name, processes in self._parts.items():
            totals[name] = sum(sum(process.cpu_times()[:2]) for process in processes)
            # A child that has ended counts in its parent, and one that lives for itself.
            children = sum(sum(process.cpu_times()[2:4]) for process in processes)
            for child in (child for process in processes for child in process.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    children += sum(child.cpu_times()[:4])
            if name == "PostgreSQL":
                totals[name] += children
            elif name != "Redis":
                totals[f"git and other children of {name}"] = children
        ((count,),) = self._postgres.ask("SELECT sum(xact_commit + xact_rollback) FROM pg_stat_database")
        return totals | {"transactions": float(count)}


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(running_postgres(fsync="on", shared_buffers="128MB"))
        redis = stack.enter_context(running_redis())
        fleet = stack.enter_context(running_fleet(folder, postgres.new_database(), redis.url))
        journal = folder / "started"
        journal.touch()
        _fill(fleet, journal)
        fleet.serve("--workers", 0)
        began = time.monotonic()
        hosts = [fleet.host(f"h{n}").start("--workers", AGENTS // HOSTS, wait=False) for n in range(HOSTS)]
        for host in hosts:
            # A clean stop would first carry every agent's work to the service.
            stack.callback(host.lose_power)
        _until_started(journal, AGENTS)
        yield Row(f"from no worker to {AGENTS} agents, {CARDS:,} cards", time.monotonic() - began, "s")
        parts = {
            "the service": [psutil.Process(fleet.service.pid)],
            "the workers": [psutil.Process(host.process.pid) for host in hosts],
            "PostgreSQL": [psutil.Process(postgres.process.pid)],
            "Redis": [psutil.Process(redis.process.pid)],
        }
        yield from _idle(_Meter(parts, postgres))
        yield from _one_by_one(fleet, journal)
        yield from _at_once(fleet, journal, _Meter(parts, postgres))
        yield from _memory(parts)
        ((connections,),) = postgres.ask(
            "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'helix'"
        )
        yield Row("connections to PostgreSQL", connections)
        runs = Counter(name.partition("-")[0] for _, name in _started(journal))
        shares = [runs[f"p{number}"] for number in range(PROJECTS)]
        yield Row(
            "runs of the project that got fewest, against the mean", min(shares), "", statistics.mean(shares)
        )
        yield Row(
            "runs of the project that got most, against the mean", max(shares), "", statistics.mean(shares)
        )


def _fill(fleet: Fleet, journal: Path) -> None:
    agent = AgentConfig("sleeper", Runtime.COMMAND, ("sh", "-c", _AGENT, str(journal)))
    with closing(fleet.engine()) as engine:
        for name in (f"p{number}" for number in range(PROJECTS)):
            repository = shutil.copytree(fleet.repo, fleet.folder / name)
            config = ProjectConfig(
                name,
                repositories=(RepositoryConfig(str(repository), "main"),),
                agents=(agent,),
                auto_start=True,
                limits=Limits(review=0),
                approvals=Approvals(Gate.AUTO, Gate.AUTO),
                verify="",
            )
            with engine.write() as transaction:
                project = configure(transaction, None, config, "user:bench")
                first = transaction.board.next_number(CARDS // PROJECTS)
                for number in range(first, first + CARDS // PROJECTS):
                    draft = Draft(f"{name}-{number}", just_do_it=True)
                    add_card(transaction, project, draft, "user:bench", number=number)


def _started(journal: Path) -> list[tuple[int, str]]:
    """The process id of each agent's `sleep`, and its card's name."""
    return [(int(pid), name) for pid, name in map(str.split, journal.read_text().split("\n")[:-1])]


def _until_started(journal: Path, count: int, every: float = 0.05) -> None:
    eventually(lambda: journal.read_bytes().count(b"\n") >= count, PATIENCE_SECONDS, every)


def _until_landed(fleet: Fleet, count: int) -> None:
    position, landed = 0, 0

    def look() -> bool:
        nonlocal position, landed
        since = {"position": max(position, CARDS)}
        page = fleet.call("history.events", since=since, types=["CardLanded"])
        position, landed = page["position"], landed + len(page["events"])
        return landed >= count

    eventually(look, PATIENCE_SECONDS, 0.2)


def _idle(meter: _Meter) -> Iterator[Row]:
    time.sleep(IDLE_SECONDS)
    used, seconds = meter.read()
    yield Row(f"while {AGENTS} agents sleep: transactions", used.pop("transactions") / seconds, "/s")
    for name in ("the service", "the workers", "PostgreSQL", "Redis"):
        yield Row(f"while they sleep: CPU of {name}", 100 * used[name] / seconds, "%")


def _one_by_one(fleet: Fleet, journal: Path) -> Iterator[Row]:
    delays = []
    for count, (pid, _) in enumerate(_started(journal)[:ONE_BY_ONE], 1):
        began = time.perf_counter()
        os.kill(pid, signal.SIGTERM)
        _until_started(journal, AGENTS + count, every=0.003)
        delays.append((time.perf_counter() - began) * 1000)
    _until_landed(fleet, ONE_BY_ONE)
    yield Row("hand-off, from an agent's end to the next one's start, p50", statistics.median(delays), "ms")
    yield Row("hand-off, p95", statistics.quantiles(delays, n=20, method="inclusive")[-1], "ms")


def _at_once(fleet: Fleet, journal: Path, meter: _Meter) -> Iterator[Row]:
    for pid, _ in _started(journal)[ONE_BY_ONE : ONE_BY_ONE + AT_ONCE]:
        os.kill(pid, signal.SIGTERM)
    _until_started(journal, AGENTS + ONE_BY_ONE + AT_ONCE)
    _until_landed(fleet, ONE_BY_ONE + AT_ONCE)
    used, seconds = meter.read()
    yield Row(f"when {AT_ONCE} agents end at once: cards landed and replaced", AT_ONCE / seconds, "/s")
    yield Row("for each card: transactions", used.pop("transactions") / AT_ONCE)
    for name, cpu in used.items():
        yield Row(f"for each card: CPU of {name}", 1000 * cpu / AT_ONCE, "ms")


def _memory(parts: dict[str, list[psutil.Process]]) -> Iterator[Row]:
    def megabytes(processes: list[psutil.Process]) -> float:
        """Where the system tells, pages that processes share are counted once."""
        sizes = []
        for process in processes:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                memory = process.memory_full_info()
                sizes.append(getattr(memory, "pss", memory.rss))
        return sum(sizes) / 10**6

    (server,) = parts["PostgreSQL"]
    yield Row("memory of the service", megabytes(parts["the service"]), "MB")
    yield Row(
        f"memory of a worker with {AGENTS // HOSTS} agents", megabytes(parts["the workers"]) / HOSTS, "MB"
    )
    yield Row("memory of PostgreSQL", megabytes([server, *server.children()]), "MB")
    yield Row("memory of Redis", megabytes(parts["Redis"]), "MB")
