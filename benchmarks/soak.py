"""One service drains a long backlog, and holds no more at the end than near the start.

`BENCH_CARDS=10000` is the full length.
"""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import Row
from benchmarks.timing import helix, scratch_site
from tests.harness import Site, eventually

CARDS = int(os.environ.get("BENCH_CARDS", 1000))
ROUNDS = 10
# Each card edits one of a hundred files, so that the repository's checkout stays the same size.
_WORK = 'echo "$HELIX_CARD_ID" > "file${HELIX_CARD_NAME##* }.txt"'


def run() -> Iterator[Row]:
    with scratch_site() as site:
        service = psutil.Process(site.serve().pid)
        share = CARDS // ROUNDS
        rounds = [_drain(site, service, range(first, first + share)) for first in range(0, CARDS, share)]
        assert len(set(site.landed())) == len(site.landed()) == CARDS
        # The first round warms the service up.
        for (measure, unit, target), early in rounds[1].items():
            late = rounds[-1][measure, unit, target]
            yield Row(f"{measure}, after {CARDS:,} cards against {2 * share:,}", late, unit, early, target)


def _drain(site: Site, service: psutil.Process, numbers: range) -> dict[tuple[str, str, float], float]:
    tasks = ({"title": f"Card {number} {number % 100}", "just_do_it": True} for number in numbers)
    path = site.project_file(*tasks, agent={"runtime": "command", "command": ["sh", "-c", _WORK]})
    began = time.perf_counter()
    helix(site, "apply", "-f", path)
    worktrees = [0]

    def all_landed() -> bool:
        worktrees.append(len(list(site.home.worktrees.glob("*"))))
        return int(site.git("rev-list", "--count", "main")) > numbers.stop

    eventually(all_landed, 3600, 0.5)
    seconds = time.perf_counter() - began
    eventually(lambda: not any(site.home.worktrees.iterdir()))
    return {
        ("time for a card", "ms", 1.5): seconds * 1000 / len(numbers),
        ("most worktrees at once", "", 2): max(worktrees),
        ("resident memory", "MB", 1.2): service.memory_info().rss / 10**6,
        ("open files", "", 1.2): service.num_fds(),
        ("threads", "", 1.2): service.num_threads(),
        ("disk in the home for each card", "KB", 1.2): _kilobytes(site.home.root) / numbers.stop,
    }


def _kilobytes(folder: Path) -> int:
    return int(subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()[0])
