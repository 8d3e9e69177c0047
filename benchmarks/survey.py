"""Every command and route that reads a project, after 1,000 cards have landed and after 10,000."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import Row
from benchmarks.history import PROJECT, write_history
from benchmarks.timing import execute, helix, medians
from tests.harness import HELIX, Site

SIZES = (1000, 10_000)
EVENTS_A_CARD = 19
ROUNDS = 3

FLAT = (
    "spectask get 500",
    "spectask progress 500",
    "spectask attachments 500",
    "spectask list-agents",
    "why 500",
    "why",
    "replay 500",
    "events --card 500",
    "project list",
    "next",
    "status",
    "workers",
    "key list",
    "org list",
    "api /projects",
    f"api /spec-tasks?project_id={PROJECT}&limit=50",
    f"api /projects/{PROJECT}/labels",
)
"""These should cost the same at any size."""
WHOLE = (
    "spectask board",
    "spectask board --json",
    "project tasks",
    "report --since 12h",
    "usage --by day",
    "metrics",
    "simulate --wip implementation=6",
    "events --json",
    "replay --at 15000 --json",
    "replay --from 1000 --to 15000",
    "replay --check",
    "export",
)
"""These cover every card or event, so ten times as many may take ten times as long."""


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sites = [stack.enter_context(closing(Site(Path(folder, str(size)).resolve()))) for size in SIZES]
        for site, size in zip(sites, SIZES, strict=True):
            site.home.create()
            write_history(site.home.database, site.repo, size * EVENTS_A_CARD)
            site.serve()
        for commands, target in ((FLAT, 1.5), (WHOLE, 10)):
            for command in commands:
                contenders = {site: partial(helix, site, *command.split()) for site in sites}
                usual, large = medians(contenders, ROUNDS).values()
                yield Row(command, large, "ms", usual, target)
        for site in sites:
            helix(site, "export", "-o", site.folder / "log.jsonl")
        homes = (f"{folder}/home{number}" for number in count())

        def load(site: Site) -> None:
            execute(site, [HELIX, "import", site.folder / "log.jsonl"], HELIX_HOME=next(homes))

        usual, large = medians({site: partial(load, site) for site in sites}, 1).values()
        yield Row("import", large, "ms", usual, 10)
