"""What `helix run` itself costs a cycle, and what `--jobs` gains. Each run starts its own service."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import Row
from tests.cockpit import tracker
from tests.harness import Site, result

FILES = 100
CYCLES = 30
BUILDS = 12
BUILD_SECONDS = 5


def run() -> Iterator[Row]:
    for name, review in (("", "--no-auto-review"), (", with a review", "--review-threshold=0")):
        seconds = _seconds(CYCLES, 0, review)
        yield Row(f"a cycle with an instant agent{name}, mean of {CYCLES}", seconds / CYCLES, "s", target=0.5)
    one, four = (_seconds(BUILDS, BUILD_SECONDS, f"--jobs={jobs}") for jobs in (1, 4))
    measure = f"{BUILDS} builds of {BUILD_SECONDS} s, --jobs 1 against --jobs 4"
    yield Row(measure, one, "s", four, 3, at_least=True)


def _seconds(cards: int, build_seconds: int, flag: str) -> float:
    """The whole command, with the service's start and end and the closing check."""
    build = f'sleep {build_seconds}; echo text > "$HELIX_CARD_NAME.txt"'
    answer = result(findings=[]), result(next_action="STOP", reason="Done")
    agent = "case $HELIX_STAGE in implement) {};; review) {};; *) {};; esac".format(build, *answer)
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder).resolve())) as site:
        site.commit({f"src/part{n // 10}/file{n}.py": f"value = {n}\n" * 100 for n in range(FILES)})
        titles = (f"card{number}" for number in range(cards))
        tracker(site, *titles, agent={"runtime": "command", "command": ["sh", "-c", agent]})
        began = time.perf_counter()
        site.helix("run", "--quiet", "--no-auto-align", flag)
        seconds = time.perf_counter() - began
        assert len(site.landed()) == cards
        return seconds
