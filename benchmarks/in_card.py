"""`board status` in a run of a real service, beside the start of a Python that imports nothing."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count

from benchmarks import Row
from benchmarks.timing import execute, medians, scratch_site
from tests.harness import eventually, quick

CALLS = 10_000
ROUNDS = 101
SHELLS = 4
_TELL = 'env | grep ^BIKUBE_ > "$SCRIPTS/draft"; mv "$SCRIPTS/draft" "$SCRIPTS/variables"; sleep 3600'
_LOOP = (
    'i=0; while [ $i -lt "$1" ]; do i=$((i + 1)); "$BIKUBE_BIN/board" status . "Step $i of $$" || exit; done'
)


def run() -> Iterator[Row]:
    with scratch_site() as site:
        site.script("a", "implement", _TELL)
        site.serve()
        site.apply(quick("a"))
        eventually(lambda: (site.scripts / "variables").exists() and site.history("a", "AgentLaunched"))
        variables = dict(line.split("=", 1) for line in (site.scripts / "variables").read_text().splitlines())
        before, steps = len(site.events()), count()
        board = f"{variables['BIKUBE_BIN']}/board"
        contenders = {
            "board": lambda: execute(site, [board, "status", ".", f"Step {next(steps)}"], **variables),
            "python": partial(execute, site, [os.path.realpath(sys.executable), "-I", "-S", "-c", "pass"]),
        }
        figure, bare = medians(contenders, ROUNDS).values()
        yield Row("board status, beside bare Python", figure, "ms", bare, 6)

        command = ["sh", "-c", _LOOP, "sh", str(CALLS // SHELLS)]
        shells = [subprocess.Popen(command, env=site.environment | variables) for _ in range(SHELLS)]
        assert [shell.wait() for shell in shells] == [0] * SHELLS
        assert site.card("a")["status_line"].startswith(f"Step {CALLS // SHELLS} of")
        yield Row(f"events added by {CALLS:,} calls", len(site.events()) - before, target=0)
