"""`helix api`, and the CLI when HELIX_URL is not a Helix service."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest

from tests.rest import Rest, events_in, served, url_of


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with served(tmp_path_factory) as site:
        site.apply(auto_start_backlog_tasks=False)
        yield site


@contextmanager
def other_server(reply):
    """Gives its URL, and the first bytes of each request that it gets."""
    received = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            received.append(self.request.recv(65536))
            self.request.sendall(reply)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", received
        finally:
            server.shutdown()


def http(status, header, body=""):
    return f"HTTP/1.1 {status}\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def check_the_round_trip(site, **variables):
    fields = ("-f", "project_id=test", "-f", "prompt=Café")
    card = json.loads(site.helix("api", "-X", "post", "spec-tasks/from-prompt", *fields, **variables))
    path = f"/api/v1/spec-tasks/{card['id']}"
    site.helix("api", "-X", "PUT", path, "--input", "-", stdin='{"priority": "high"}', **variables)
    assert {"name": "Café", "priority": "high"}.items() <= site.call("reading.card", card=card["id"]).items()
    refused = site.run("api", "/spec-tasks/spt_none", **variables)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "HTTP 404\nthere is no card" in refused.stderr


def test_over_the_socket(live):
    check_the_round_trip(live)
    assert "/api/v1/spec-tasks" in live.json("api", "/openapi.json")["paths"]


def test_over_helix_url(live, tmp_path):
    with Rest(live) as rest:
        check_the_round_trip(live, HELIX_HOME=str(tmp_path), **rest.variables)
        assert json.loads(live.helix("api", f"{url_of(live)}/api/v1/projects", **rest.variables))


def test_with_no_service(site):
    site.apply()
    check_the_round_trip(site)
    assert list(events_in(site.helix("api", "/events").splitlines())) == site.events()


def test_the_key_goes_to_no_other_host(live):
    with Rest(live) as rest, other_server(http("200 OK", "Server: other")) as (other, received):
        address = other.removeprefix("http://")
        for path in (f"{other}/x", f"//{address}/x", f"{url_of(live)}@{address}/x", "http://[/x"):
            refused = live.run("api", path, **rest.variables)
            assert refused.returncode == 1
            assert "nothing was sent" in refused.stderr
        live.helix("api", "/projects", http_proxy=other, HTTP_PROXY=other, **rest.variables)
        with other_server(http("307 Elsewhere", f"Location: {other}/x")) as (redirecting, asked):
            for command in (("api", "/projects"), ("project", "list")):
                assert live.run(*command, HELIX_URL=redirecting, HELIX_API_KEY=rest.key).returncode == 1
        assert len(asked) == 2
        assert received == []


@pytest.mark.parametrize("command", [("project", "list"), ("api", "/projects")])
@pytest.mark.parametrize(
    "reply",
    [
        http("200 OK", "Content-Type: text/html", "<html>Welcome</html>"),
        http("200 OK", "Content-Type: application/json", '{"items": []}'),
        http("404 Not Found", "Content-Type: application/json", '{"detail": "Not Found"}'),
        b"-ERR unknown command\r\n",
    ],
    ids=["html", "json", "404", "not-http"],
)
def test_some_other_server_is_named_as_such(live, command, reply):
    with other_server(reply) as (url, _):
        refused = live.run(*command, HELIX_URL=url)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"{url} is not a Helix orchestrator" in refused.stderr


def test_an_address_where_nothing_listens(live):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound.getsockname()[1]}"
        assert "cannot reach" in live.run("project", "list", HELIX_URL=f"http://{address}").stderr
        assert "HELIX_URL is not valid" in live.run("project", "list", HELIX_URL=address).stderr
