"""The REST routes, and the operations that the web board calls, on a large board against a small one."""

# The harness is test code, which has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from benchmarks import Row
from benchmarks.history import PROJECT
from benchmarks.one_card import turns
from benchmarks.timing import IN_PROPORTION, SAME, medians
from orchestrator.api.paths import PREFIX
from tests.harness import Site
from tests.rest import Rest, url_of

WHOLE = IN_PROPORTION * SAME
"""With no process to start, a route that is linear takes all of ten times, so it has the usual margin."""
ROUNDS = {SAME: 15, WHOLE: 3}


class Route(NamedTuple):
    method: str
    path: str
    sent: Mapping[str, Any] = {}
    target: float = SAME
    note: str = ""


def _api(method: str, path: str, target: float = SAME, **body: Any) -> Route:
    return Route(method, PREFIX + path, {"json": body} if body else {}, target)


def _operation(name: str, target: float = SAME, **arguments: Any) -> Route:
    route = _api("POST", f"/operations/{name}", target, arguments=arguments, user="tester")
    return route._replace(note=" ".join(key for key in arguments if key not in ("card", "project")))


_LIST, _DONE, _WAITING = f"/spec-tasks?project_id={PROJECT}", "/spec-tasks/{done}", "/spec-tasks/{waiting}"
ROUTES = (
    *(Route("GET", path) for path in ("/", "/static/js/main.js", "/healthz", "/readyz", "/metrics")),
    *(_api("GET", path) for path in ("/organizations", "/projects", "/sample-projects/simple")),
    *(_api("GET", f"/projects/{PROJECT}{part}") for part in ("", "/labels", "/repositories")),
    *(_api("GET", f"{_LIST}&limit=50{more}") for more in ("", "&sort=updated", "&status=backlog")),
    *(_api("GET", f"{_DONE}{part}") for part in ("", "/progress", "/why", "/attachments")),
    _api("POST", "/spec-tasks/from-prompt", project_id=PROJECT, prompt="More"),
    _api("PUT", _WAITING, priority="high"),
    _api("POST", f"{_WAITING}/comments", text="Noted"),
    _api("POST", f"{_WAITING}/labels", label="urgent"),
    _api("DELETE", f"{_WAITING}/labels/urgent"),
    Route("POST", f"{PREFIX}{_WAITING}/attachments", {"files": {"files": ("notes.txt", b"Notes")}}),
    _api("POST", f"{_WAITING}/start-planning"),
    _api("POST", f"{_WAITING}/stop"),
    _api("PATCH", f"{_WAITING}/archive", archived=True),
    _api("DELETE", _WAITING),
    *(_operation(f"card_page.{name}", card="20") for name in ("show", "documents", "drops")),
    _operation("transcripts.runs", card="20"),
    _operation("boards.choices", project=PROJECT),
    _operation("boards.view", project=PROJECT),
    _operation("boards.view", project=PROJECT, at={"position": 1500}),
    _operation("boards.column", project=PROJECT, column="done", offset=30),
    _operation("boards.view", WHOLE, project=PROJECT, filters={"text": "nowhere"}),
    _operation("metrics.graph", WHOLE, project=PROJECT, finished=True),
    _operation("metrics.flow", WHOLE, project=PROJECT),
    _api("GET", f"{_LIST}&labels=none", WHOLE),
    _api("GET", _LIST, WHOLE),
    _api("GET", "/events?follow=false", WHOLE),
)
"""In an order that one card can go through."""


def on_routes(last_cards: Mapping[Site, int]) -> Iterator[Row]:
    """Takes what `on_one_card` does."""
    with ExitStack() as stack:
        clients = {site: stack.enter_context(Rest(site)) for site in last_cards}
        for route in ROUTES:
            rounds, contenders = ROUNDS[route.target], {}
            for site, last in last_cards.items():
                urls = [url_of(site) + route.path.format(**cards) for cards in turns(last, rounds)]
                contenders[site] = partial(_next, clients[site], route, iter(urls))
            small, large = medians(contenders, rounds).values()
            path = route.path.removeprefix(PREFIX).format(done="CARD", waiting="CARD")
            yield Row(f"{route.method} {path} {route.note}", large, "ms", small, route.target)


def _next(client: Rest, route: Route, urls: Iterator[str]) -> None:
    response = client.request(route.method, next(urls), **route.sent)
    assert response.is_success, f"{route.method} {route.path}: {response.text}"
