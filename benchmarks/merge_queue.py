"""What verifying ready cards as a batch gains over landing them one at a time."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import Row
from tests.harness import Site, quick

CARDS = 20
GATE_SECONDS = 5


def run() -> Iterator[Row]:
    batched, singly = _seconds(CARDS), _seconds(1)
    measure = f"{CARDS} ready cards with a {GATE_SECONDS} s gate, one at a time against the queue"
    yield Row(measure, singly, "s", batched, 3, at_least=True)


def _seconds(at_once: int) -> float:
    """From the first approval to the last landing."""
    names = [f"card{number}" for number in range(CARDS)]
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder).resolve())) as site:
        timed = site.scripts / "timed"
        site.serve()
        site.apply(
            *map(quick, names),
            approvals={"implementation": "human"},
            limits={"review": 0},
            verify=f"[ ! -e {timed} ] || sleep {GATE_SECONDS}",
        )
        ids = [site.until(name, "implementation_review")["id"] for name in names]
        # So that no merged result has the files that were verified after its implementation.
        site.commit({"meanwhile.txt": ""})
        timed.touch()
        began = time.perf_counter()
        for first in range(0, CARDS, at_once):
            site.call("cards.judge_all", cards=ids[first : first + at_once], implementation=True)
            for name in names[first : first + at_once]:
                site.until(name, "done")
        seconds = time.perf_counter() - began
        assert site.landed() == ids
        return seconds
