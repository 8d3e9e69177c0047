"""A scrape of `/metrics` on a large board, beside one on a small board."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import httpx

from benchmarks import Row
from benchmarks.board import _fill
from benchmarks.timing import medians, scratch_site
from tests.rest import Rest, url_of

SMALL, LARGE = 100, 100_000
ROUNDS = 101


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        scrapes = {}
        for size in (SMALL, LARGE):
            site = stack.enter_context(scratch_site())
            _fill(site, size)
            site.serve()
            scrapes[size] = partial(_scrape, stack.enter_context(Rest(site)), url_of(site), size)
        small, large = medians(scrapes, ROUNDS).values()
        yield Row(f"/metrics, {LARGE:,} cards against {SMALL}, p50", large, "ms", small, 1.5)


def _scrape(client: httpx.Client, url: str, cards: int) -> None:
    assert f'reason="not_started"}} {cards}.0' in client.get(f"{url}/metrics").text
