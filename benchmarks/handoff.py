"""How soon a free slot is filled again, beside a DBOS queue and beside git itself."""

import itertools
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

import psutil

from benchmarks import Row
from benchmarks.timing import execute, helix, medians, scratch_site
from tests.harness import Site, eventually

SLOTS = 3
CARDS = 30
CALLS = 30
IDLE_SECONDS = 20
_SPEC = 'for name in requirements design tasks; do echo text > "$HELIX_SPEC_DIR/$name.md"; done'
_WORK = 'echo text > "$HELIX_CARD_NAME.txt"'


def run() -> Iterator[Row]:
    chance = random.Random(1)
    long_jobs = [round(chance.uniform(1, 3), 3) for _ in range(45)]
    short_jobs = [round(chance.uniform(0.01, 0.03), 4) for _ in range(100)]
    default, _ = _dbos(0, long_jobs)
    eager, their_idle = _dbos(0.01, short_jobs)
    with scratch_site() as site:
        service = site.serve()
        measure = "slot freed to next run claimed"
        ours = _claims(site, "long", long_jobs)
        yield Row(f"{measure}, jobs of 1 to 3 s, against DBOS by default", ours, "ms", default, 1 / 30)
        ours = _claims(site, "short", short_jobs)
        yield Row(f"{measure}, jobs of 20 ms, against DBOS polling at 10 ms", ours, "ms", eager, 1 / 2)

        _add_files(site, 100)
        for stage, gap in _hand_overs(site, "small"):
            yield Row(f"exit to next start, {stage}, 100 files, against DBOS", gap, "ms", default, 1 / 4)
        yield _cli_call(site)
        yield from _idle(psutil.Process(service.pid), their_idle)

        _add_files(site, 5000)
        git = _worktree_add(site)
        for stage, gap in _hand_overs(site, "large"):
            yield Row(f"the same, {stage}, 5,000 files, against `git worktree add`", gap, "ms", git, 2)


def _gap(starts: Sequence[float], ends: Sequence[float], slots: int) -> float:
    """The median in milliseconds. The nth end makes room for the start that comes `slots` later."""
    pairs = zip(sorted(starts)[slots:], sorted(ends), strict=False)
    return statistics.median((start - end) * 1000 for start, end in pairs)


def _dbos(polling: float, lengths: Sequence[float]) -> tuple[float, float]:
    command = [sys.executable, "-m", "benchmarks.dbos_queue", *map(str, (SLOTS, polling, *lengths))]
    seen = json.loads(subprocess.check_output(command))
    return _gap(seen["starts"], seen["ends"], SLOTS), seen["idle_percent"]


def _drain(
    site: Site, project: str, titles: Sequence[str], shell: str, slots: int, until: str
) -> list[float]:
    """When each agent began and ended. It is a shell script, whose own start costs next to nothing."""
    times = site.folder / f"{project}.times"
    now = f"date +%s.%N >> {times}"
    site.apply(
        *({"title": title, "just_do_it": until != "spec_review"} for title in titles),
        name=project,
        agent={"runtime": "command", "command": ["sh", "-c", f"{now}; {shell}; {now}"]},
        approvals={"spec": "human", "implementation": "auto" if until == "done" else "human"},
        limits={"planning": slots, "implementation": slots, "review": 0, "landing": 0},
    )
    # Asking the service would take time from what is measured.
    eventually(lambda: times.exists() and times.read_text().count("\n") == 2 * len(titles), 300, 0.2)
    for title in titles[-slots:]:
        site.until(title, until, project=project)
    return list(map(float, times.read_text().split()))


def _claims(site: Site, project: str, lengths: Sequence[float]) -> float:
    """From the log. `RunEnded` has the time at which its transaction began, so its commit is counted."""
    titles = [f"{number} {seconds}" for number, seconds in enumerate(lengths)]
    _drain(site, project, titles, f"sleep ${{HELIX_CARD_NAME#* }}; {_SPEC}", SLOTS, "spec_review")
    claimed, ended = (
        [
            datetime.fromisoformat(event["at"]).timestamp()
            for event in site.events(project=project, types=[kind])
        ]
        for kind in ("RunClaimed", "RunEnded")
    )
    return _gap(claimed, ended, SLOTS)


def _hand_overs(site: Site, size: str) -> Iterator[tuple[str, float]]:
    """With one slot, each gap holds a result's commit and the next card's worktree."""
    for stage, shell, until in (
        ("specs", _SPEC, "spec_review"),
        ("work that waits for a person", _WORK, "implementation_review"),
        ("work that lands meanwhile", _WORK, "done"),
    ):
        titles = [f"{size}{number}" for number in range(CARDS)]
        times = _drain(site, f"{size}-{until}", titles, shell, 1, until)
        yield stage, _gap(times[::2], times[1::2], 1)


def _add_files(site: Site, count: int) -> None:
    """Of 4 KB each."""
    site.commit({f"src/part{n // 50}/file{n}.py": f"value = {n:07}\n" * 256 for n in range(count)})


def _worktree_add(site: Site) -> float:
    paths = (site.folder / f"tree{number}" for number in itertools.count())
    return medians({"git": lambda: site.git("worktree", "add", str(next(paths)))}, 9)["git"]


def _cli_call(site: Site) -> Row:
    call, python = medians(
        {
            "get": lambda: helix(site, "spectask", "get", 1),
            "python": lambda: execute(site, [sys.executable, "-c", "pass"]),
        },
        CALLS,
    ).values()
    return Row("`helix spectask get`, against bare Python", call, "ms", python, 9)


def _idle(service: psutil.Process, theirs: float) -> Iterator[Row]:
    processes = [service, *service.children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    yield Row("idle service, CPU", (cpu_seconds() - before) / IDLE_SECONDS * 100, "%", target=1)
    yield Row("idle DBOS polling at 10 ms, CPU", theirs, "%")
    memory = sum(process.memory_info().rss for process in processes)
    yield Row("idle service, resident memory", memory / 10**6, "MB", target=150)
