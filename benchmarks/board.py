"""What a command costs on a board of 100, 10,000 and 100,000 cards, through the installed `helix`."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import Row
from benchmarks.history import SENTENCE, add_backlog
from benchmarks.timing import helix
from orchestrator.operations.engine import Engine
from orchestrator.settings import load_settings
from tests.harness import Site

SIZES = (100, 10_000, 100_000)
APPLIED = 10_000
CALLS = 9
LISTINGS = 3
_PAGE = "/spec-tasks?project_id=test&limit=50"

Command = Callable[[int], Sequence[str]]
"""The arguments of a command's nth call."""

COMMANDS: dict[str, Command] = {
    "spectask get": lambda n: ("spectask", "get", str(n + 50)),
    "spectask create": lambda n: ("spectask", "create", "--project", "test", "--prompt", f"More {n}"),
    "spectask move": lambda n: ("spectask", "move", str(n + 1), "done"),
    "why": lambda n: ("why", str(n + 50)),
    "project list": lambda _: ("project", "list"),
    "api, 50 cards": lambda _: ("api", _PAGE),
    "api, the 50 last updated": lambda _: ("api", f"{_PAGE}&sort=updated"),
}


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sites = [stack.enter_context(closing(Site(Path(folder, str(size)).resolve()))) for size in SIZES]
        for site, size in zip(sites, SIZES, strict=True):
            _fill(site, 0 if size == APPLIED else size)
            site.serve()
        yield _apply(sites[SIZES.index(APPLIED)])
        for name, command in COMMANDS.items():
            # The boards take turns, so that other load on the machine falls on them alike.
            rounds = [[_timed(site, *command(n))[0] for site in sites] for n in range(CALLS)]
            smallest, *larger = map(statistics.median, zip(*rounds, strict=True))
            for size, figure in zip(SIZES[1:], larger, strict=True):
                yield Row(f"`{name}`, {size:,} cards against {SIZES[0]}, p50", figure, "ms", smallest, 1.5)
        yield from _listings(sites)


def _fill(site: Site, cards: int) -> None:
    site.apply(auto_start_backlog_tasks=False)
    with closing(Engine(site.home, load_settings(), durable=False)) as engine:
        add_backlog(engine, "test", cards)


def _timed(site: Site, *arguments: str) -> tuple[float, int]:
    """Milliseconds, and bytes of output."""
    began = time.perf_counter()
    written = helix(site, *arguments)
    return (time.perf_counter() - began) * 1000, written


def _apply(site: Site) -> Row:
    tasks = ({"title": f"Card {number + 1}", "description": SENTENCE} for number in range(APPLIED))
    path = site.project_file(*tasks, auto_start_backlog_tasks=False)
    milliseconds, _ = _timed(site, "apply", "-f", str(path))
    return Row(f"`apply` of {APPLIED:,} tasks", milliseconds / 1000, "s", target=5)


def _listings(sites: Sequence[Site]) -> Iterator[Row]:
    """Each board's time for a megabyte of output, against that of the next smaller one."""
    rounds = [[_timed(site, "spectask", "board", "--json") for site in sites] for _ in range(LISTINGS)]
    rates: list[float] = []
    for size, calls in zip(SIZES, zip(*rounds, strict=True), strict=True):
        milliseconds, written = min(calls)
        megabytes = written / 10**6
        rates.append(milliseconds / megabytes)
        if len(rates) > 1:
            measure = f"`spectask board --json`, {size:,} cards, {megabytes:.0f} MB"
            yield Row(measure, rates[-1], "ms/MB", rates[-2], 1)
