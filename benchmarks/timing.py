"""Contenders take turns, so that other load on the machine falls on them alike."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from tests.harness import HELIX, Site

Name = TypeVar("Name")

SAME, IN_PROPORTION = 1.5, 10
"""At ten times the size: for what should cost the same, and for what covers every card or event."""


def medians(contenders: Mapping[Name, Callable[[], object]], rounds: int) -> dict[Name, float]:
    """In milliseconds."""
    times: dict[Name, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender()
            times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(taken) for name, taken in times.items()}


def execute(site: Site, command: Sequence[object], **variables: str) -> int:
    """Gives the size of its output, which goes to a file so that reading it costs us nothing."""
    with tempfile.TemporaryFile() as output:
        done = subprocess.run(
            list(map(str, command)),
            cwd=site.repo,
            env=site.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        )
        assert done.returncode == 0, done.stderr
        return output.tell()


def helix(site: Site, *arguments: object) -> int:
    return execute(site, [HELIX, *arguments])


@contextmanager
def scratch_site() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder).resolve())) as site:
        yield site
