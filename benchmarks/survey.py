"""Commands, routes and pages after 1,000 cards have landed and after 10,000, with a tenth more waiting."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import Row
from benchmarks.history import PROJECT, add_backlog, write_history
from benchmarks.one_card import on_one_card
from benchmarks.routes import on_routes
from benchmarks.timing import IN_PROPORTION, SAME, execute, helix, medians
from benchmarks.web import opening, signed_in
from orchestrator.operations.engine import Engine
from orchestrator.settings import Settings
from tests.browser import chromium
from tests.harness import HELIX, Site

USUAL = int(os.environ.get("BENCH_CARDS", 1000))
SIZES = (USUAL, 10 * USUAL)
EVENTS_A_CARD = 19
CHAIN = 4
ROUNDS = 3

FLAT = (
    "spectask list-agents",
    "spectask label list",
    "project list",
    "project samples",
    "project base main",
    "triage Another",
    "pause",
    "next",
    "status",
    "run --dry-run",
    "workers",
    "web --no-open",
    "key create",
    "key list",
    "org list",
    "api /projects",
    "replay --at 1500 --json",
    "replay --from 1000 --to 1500",
)
WHOLE = (
    "why",
    "spectask board",
    "spectask board --json",
    "project tasks",
    "report --since 12h",
    "usage",
    "usage --by day",
    "metrics",
    "simulate --wip implementation=6",
    "events",
    "events --json",
    "replay --check",
    "replay --rebuild",
    "export",
    "export --with-files",
)
PAGES = {
    "board": ("", ".tile", SAME),
    "card": ("cards/20", ".card-head", SAME),
    "card's timeline": ("cards/20/timeline", ".attempt", SAME),
    "history": ("history", ".tile", SAME),
    "flow": ("flow", ".band", IN_PROPORTION),
    "flow, with its graph": ("flow", ".graph", IN_PROPORTION),
}
"""Each one's path, what shows that it has been drawn, and its target."""


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        last_cards = {}
        for size in SIZES:
            site = stack.enter_context(closing(Site(Path(folder, str(size)).resolve())))
            site.home.create()
            write_history(site.home.database, site.repo, size * EVENTS_A_CARD)
            with closing(Engine(site.home, Settings(), durable=False)) as engine:
                last_cards[site] = add_backlog(engine, PROJECT, size // 10, chain=CHAIN)
            site.serve()
        sites = list(last_cards)
        yield from _pages(sites)
        yield from on_one_card(last_cards, ROUNDS)
        yield from on_routes({site: last - ROUNDS for site, last in last_cards.items()})
        for commands, target in ((FLAT, SAME), (WHOLE, IN_PROPORTION)):
            for command in commands:
                contenders = {site: partial(helix, site, *command.split()) for site in sites}
                usual, large = medians(contenders, ROUNDS).values()
                yield Row(command, large, "ms", usual, target)
        yield _import(sites, Path(folder))


def _pages(sites: Sequence[Site]) -> Iterator[Row]:
    with chromium() as browser:
        visits = [signed_in(browser, site) for site in sites]
        for name, (path, awaited, target) in PAGES.items():
            rounds = [[opening(visit, path, PROJECT, awaited) for visit in visits] for _ in range(ROUNDS)]
            usual, large = map(statistics.median, zip(*rounds, strict=True))
            yield Row(f"page: {name}", large, "ms", usual, target)


def _import(sites: Sequence[Site], folder: Path) -> Row:
    for site in sites:
        helix(site, "export", "-o", site.folder / "log.jsonl")
    homes = (f"{folder}/home{number}" for number in count())

    def load(site: Site) -> None:
        execute(site, [HELIX, "import", site.folder / "log.jsonl"], HELIX_HOME=next(homes))

    usual, large = medians({site: partial(load, site) for site in sites}, 1).values()
    return Row("import", large, "ms", usual, IN_PROPORTION)
