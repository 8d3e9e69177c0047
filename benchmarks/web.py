"""The web board in a real Chromium. Each time ends when the frame that shows the result has been drawn."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

import random
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser

from benchmarks import Row
from benchmarks.history import PROJECT, write_history
from benchmarks.scrubbing import CARDS, EVENTS, TRANSCRIPT_BYTES
from orchestrator.operations.engine import Engine
from orchestrator.settings import Settings
from tests.browser import Visit, chromium
from tests.harness import Site

LOADS = 5
ROUNDS = 30
PAUSE_MS = 100

# A timer that is set in an animation frame fires once that frame has been painted.
_DRAWN = """
window.drawn = (selector, text = "") => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`${selector} ${text} never appeared`)), 30000);
  const look = () => {
    if (!document.querySelector(selector)?.textContent.includes(text)) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
  };
  const watcher = new MutationObserver(look);
  watcher.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
  look();
});
const awaited = new URLSearchParams(location.hash.split("?")[1]).get("awaited");
window.opened = drawn(awaited).then(at => at - performance.timeOrigin);
"""
_STEP = """async position => {
  const [slider, began] = [document.querySelector("[type=range]"), Date.now()];
  slider.value = position;
  slider.dispatchEvent(new Event("input"));
  return await drawn(`[data-position="${position}"]`) - began;
}"""
_FETCHED = (
    "performance.getEntries().filter(e => e.name.includes('/api/')).reduce((n, e) => n + e.transferSize, 0)"
)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        with closing(Site(Path(folder, "wide").resolve())) as site:
            site.apply(*(f"Card {number}" for number in range(CARDS)), auto_start_backlog_tasks=False)
            site.serve()
            visit = signed_in(browser, site)
            loads = [opening(visit, "", "test") for _ in range(LOADS)]
            yield Row(
                f"a board of {CARDS:,} cards on screen, nothing cached, p50",
                statistics.median(loads),
                "ms",
                target=1000,
            )
            yield from _spread("from an event to the screen, on that board", _latencies(visit), 150)
            visit.close()
        with closing(Site(Path(folder, "long").resolve())) as site:
            site.home.create()
            write_history(site.home.database, site.repo, EVENTS)
            Engine(site.home, Settings()).close()
            site.serve()
            visit = signed_in(browser, site)
            opening(visit, "history", PROJECT)
            steps = [
                visit.page.evaluate(_STEP, at) for at in random.Random(1).sample(range(50, EVENTS), ROUNDS)
            ]
            yield from _spread(f"a jump of the slider on {EVENTS:,} events", steps, 300)
            yield from _transcript(visit)
            visit.close()


def signed_in(browser: Browser, site: Site) -> Visit:
    visit = Visit(browser, site)
    visit.sign_in()
    visit.context.add_init_script(_DRAWN)
    devtools = visit.context.new_cdp_session(visit.page)
    devtools.send("Network.enable")
    devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
    return visit


def _spread(measure: str, times: list[float], target: float) -> Iterator[Row]:
    yield Row(f"{measure}, p50", statistics.median(times), "ms", target=target)
    yield Row(f"{measure}, p95", statistics.quantiles(times, n=20)[-1], "ms", target=target)


def opening(visit: Visit, path: str, project: str, awaited: str = ".tile, .block") -> float:
    """Milliseconds until the page has drawn an element that the selector finds."""
    visit.page.goto("about:blank")
    visit.open(f"{path}?{urlencode({'awaited': awaited})}", project)
    return float(visit.page.evaluate("opened"))


def _latencies(visit: Visit) -> list[float]:
    """From the event's own time, which is taken before its commit."""
    times = []
    for number in range(1, ROUNDS + 1):
        visit.page.evaluate("text => { window.seen = drawn('.columns', text) }", f"Renamed {number}.")
        visit.page.wait_for_timeout(PAUSE_MS)
        card = visit.site.call("editing.update", card="1", changes={"name": f"Renamed {number}."})
        times.append(
            visit.page.evaluate("seen") - datetime.fromisoformat(card["updated_at"]).timestamp() * 1000
        )
    return times


def _transcript(visit: Visit) -> Iterator[Row]:
    runs = visit.site.call("transcripts.runs", card="1")["runs"]
    path = Path(next(run for run in runs if run["stage"] == "implement")["transcript"])
    call = b"I will run the tests.\n$ make test\n" + b"    test ... ok\n" * 20
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(call * (TRANSCRIPT_BYTES // len(call)))
    times = [opening(visit, "cards/1/transcript", PROJECT) for _ in range(LOADS)]
    yield Row(
        "a 100 MB transcript on screen, nothing cached, p50", statistics.median(times), "ms", target=1000
    )
    yield Row(
        "the data that the page fetched for it", visit.page.evaluate(_FETCHED) / 1000, "kB", target=1000
    )
