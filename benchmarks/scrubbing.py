"""What the web board asks of the service: slider steps on a long log, a large board, a huge transcript."""

import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import Row
from benchmarks.history import PROJECT, write_history
from orchestrator.operations.engine import Engine
from orchestrator.settings import Settings
from tests.harness import Site

EVENTS = int(os.environ.get("BENCH_EVENTS", 1_000_000))
CARDS = 10_000
STEPS = 60
TRANSCRIPT_BYTES = 100 * 10**6


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder, "long"))) as site:
        site.home.create()
        write_history(site.home.database, site.repo, EVENTS)
        Engine(site.home, Settings()).close()
        site.serve()
        yield from _slider(site)
        yield from _transcript(site)
        yield Row(
            f"flow metrics of all {EVENTS:,} events", _timed(site, "metrics.flow", project=PROJECT), "ms"
        )
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder, "wide"))) as site:
        site.apply(*(f"Card {number}" for number in range(CARDS)), auto_start_backlog_tasks=False)
        site.serve()
        for name, filters in (("a board", {}), ("a search", {"text": "card 99"})):
            times = [_timed(site, "boards.view", project="test", filters=filters) for _ in range(STEPS)]
            yield Row(
                f"{name} of {CARDS:,} cards from the service, p50", statistics.median(times), "ms", target=50
            )


def _timed(site: Site, operation: str, **arguments: Any) -> float:
    began = time.perf_counter()
    site.call(operation, **arguments)
    return (time.perf_counter() - began) * 1000


def _slider(site: Site) -> Iterator[Row]:
    live = [_timed(site, "boards.view", project=PROJECT) for _ in range(STEPS)]
    yield Row(f"the live board after {EVENTS:,} events, p50", statistics.median(live), "ms", target=50)
    positions = [1, EVENTS, *random.Random(1).sample(range(EVENTS), STEPS)]
    for name, filters in (("", {}), (" with a search", {"text": "card 99"})):
        times = [
            _timed(site, "boards.view", project=PROJECT, at={"position": position}, filters=filters)
            for position in positions
        ]
        yield Row(f"a slider step on {EVENTS:,} events{name}, the slowest", max(times), "ms", target=300)


def _transcript(site: Site) -> Iterator[Row]:
    found = site.call("transcripts.runs", card="1")
    run = found["runs"][0]
    path, call = Path(run["transcript"]), b"I will run the tests.\n$ make test\n" + b"    test ... ok\n" * 20
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(call * (TRANSCRIPT_BYTES // len(call)))
    times = [_timed(site, "transcripts.page", card="1", run=run["id"]) for _ in range(STEPS)]
    yield Row("the last page of a 100 MB transcript, p50", statistics.median(times), "ms", target=50)
