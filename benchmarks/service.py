"""What the service itself costs: a hand-over between agents, a CLI call, and standing idle."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks import Row
from tests.harness import Site, eventually

FILES = 100
CARDS = 30
CALLS = 30
IDLE_SECONDS = 20


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder).resolve())) as site:
        site.commit({f"src/part{n // 10}/file{n}.py": f"value = {n}\n" * 100 for n in range(FILES)})
        service = site.serve()
        python = statistics.median(_milliseconds(site, sys.executable, "-c", "pass") for _ in range(CALLS))
        for name, just_do_it in (("specs", False), ("implementations", True)):
            gaps = _hand_overs(site, name, just_do_it)
            yield Row(f"agent's exit to the next one's start, {name}, p50", gaps, "ms", python, 15)
        yield _cli_call(site)
        yield from _idle(psutil.Process(service.pid))


def _milliseconds(site: Site, *command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=site.repo, env=site.environment, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000


def _hand_overs(site: Site, project: str, just_do_it: bool) -> float:
    """With one slot, each gap holds a result's commit and the next card's new worktree.

    The agent is a shell script, whose own start costs next to nothing. Implementations land meanwhile.
    """
    times = site.folder / f"{project}.times"
    now = f"date +%s.%N >> {times}"
    spec = 'for name in requirements design tasks; do echo text > "$HELIX_SPEC_DIR/$name.md"; done'
    work = 'echo text > "$HELIX_CARD_NAME.txt"' if just_do_it else spec
    site.apply(
        *({"title": f"card{number}", "just_do_it": just_do_it} for number in range(CARDS)),
        name=project,
        agent={"runtime": "command", "command": ["sh", "-c", f"{now}; {work}; {now}"]},
        approvals={"spec": "human", "implementation": "auto"},
        limits={"planning": 1, "implementation": 1, "review": 0, "landing": 0},
    )
    # Asking the service would take time from what is measured.
    eventually(lambda: times.exists() and times.read_text().count("\n") == 2 * CARDS, 300, 0.2)
    site.until(f"card{CARDS - 1}", "done" if just_do_it else "spec_review", project=project)
    moments = map(float, times.read_text().split())
    return statistics.median((start - end) * 1000 for end, start in list(pairwise(moments))[1::2])


def _cli_call(site: Site) -> Row:
    helix = str(Path(sys.executable).with_name("helix"))
    pairs = [
        (
            _milliseconds(site, helix, "spectask", "get", "1"),
            _milliseconds(site, sys.executable, "-c", "pass"),
        )
        for _ in range(CALLS)
    ]
    call, python = map(statistics.median, zip(*pairs, strict=True))
    return Row("`helix spectask get`, p50", call, "ms", python, 9)


def _idle(service: psutil.Process) -> Iterator[Row]:
    processes = [service, *service.children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    yield Row("idle service, CPU", (cpu_seconds() - before) / IDLE_SECONDS * 100, "%", target=1)
    memory = sum(process.memory_info().rss for process in processes)
    yield Row("idle service, resident memory", memory / 10**6, "MB", target=150)
