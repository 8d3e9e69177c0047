"""`helix api`: any REST route, with the service's address and key filled in."""

import contextlib
import http.client
import json
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

import click

from events.errors import HelixError
from orchestrator.api.paths import BODY_BYTES, PREFIX
from orchestrator.cli.client import local_engine
from orchestrator.cli.http_transport import Service, over, reached
from orchestrator.cli.options import read_text
from orchestrator.cli.output import show, show_json, tell
from orchestrator.cli.transport import service_url
from orchestrator.home import Home


@click.command()
@click.argument("path")
@click.option("-X", "--method", default="GET", show_default=True)
@click.option("--input", "given", metavar="JSON|@FILE|-", help="The request's body.")
@click.option("-f", "--raw-field", "fields", metavar="KEY=VALUE", multiple=True, help="A field of the body.")
@click.option(
    "--timeout", type=click.FloatRange(0, 10**6, min_open=True), default=120, help="Seconds.  [default: 120]"
)
def api(path: str, method: str, given: str | None, fields: tuple[str, ...], timeout: float) -> None:
    """Call the REST API. The leading / and /api/v1 are optional.

    \b
      helix api /projects
      helix api -X PUT /spec-tasks/12 --input '{"priority": "high"}'
      helix api /openapi.json
    """
    if not (method.isascii() and method.isalpha()):
        raise click.BadParameter(f"{method!r} is no HTTP method", param_hint="--method")
    route, body = _route(path), _body(given, fields)
    home = Home.from_environment()
    with (
        reached(home) as running,
        contextlib.nullcontext(running) if running else _in_process(home) as service,
    ):
        response = service.request(method.upper(), route, body, seconds=timeout)
        with service.answering():
            _print(response)


def _route(path: str) -> str:
    if "://" in path.partition("?")[0] or path.startswith("//"):
        path = _within_the_service(path)
    path = "/" + path.lstrip("/")
    route = path if path == "/healthz" or path.startswith(f"{PREFIX}/") else PREFIX + path
    return quote(route, safe="/?&=%:,+@;", errors="surrogateescape")


def _within_the_service(url: str) -> str:
    """A whole URL is taken only if it is the service's own, since the key goes with the request."""
    with contextlib.suppress(ValueError):
        theirs, ours = urlsplit(url), urlsplit(service_url())
        if ours.netloc and (theirs.scheme, theirs.netloc.lower()) == (ours.scheme, ours.netloc.lower()):
            path = theirs.path.removeprefix(ours.path.rstrip("/").removesuffix(PREFIX))
            return f"{path}?{theirs.query}" if theirs.query else path
    raise HelixError(
        f"{url} is not this Helix service, so nothing was sent", "give a path, such as /projects"
    )


def _body(given: str | None, fields: tuple[str, ...]) -> bytes | None:
    if given is not None and fields:
        raise click.UsageError("give --input or --raw-field, not both")
    if bad := [field for field in fields if "=" not in field]:
        raise click.BadParameter(f"{bad[0]!r} is not KEY=VALUE", param_hint="--raw-field")
    if fields:
        return json.dumps(dict(field.split("=", 1) for field in fields)).encode()
    if given == "-" or (given and given.startswith("@")):
        given = read_text(given.removeprefix("@"), BODY_BYTES, f"a body may have {BODY_BYTES >> 20} MiB")
    return None if given is None else given.encode(errors="surrogateescape")


@contextlib.contextmanager
def _in_process(home: Home) -> Iterator[Service]:
    """With no service up, the same application answers this one request."""
    from orchestrator.api import app, server

    engine = local_engine(home.root)
    # A stream that followed the log would hold the home's lock, and keep a service from starting.
    engine.live.closing = True
    with tempfile.TemporaryDirectory() as folder, server.owner_socket(Home(Path(folder))) as listener:
        connected = socket.socket(socket.AF_UNIX)
        with contextlib.chdir(folder):
            connected.connect(listener.getsockname())
        with (
            server.serving((app.socket_app(engine), listener)),
            contextlib.closing(over(connected)) as service,
        ):
            yield service


def _print(response: http.client.HTTPResponse) -> None:
    kind = response.getheader("Content-Type", "")
    if response.status >= 300:
        tell(f"HTTP {response.status}\n{response.read(BODY_BYTES).decode(errors='replace').strip()}")
        sys.exit(1)
    if kind.startswith("text/event-stream"):
        for line in response:
            show(line.decode(errors="replace"), end="")
    elif answer := response.read():
        try:
            show_json(json.dumps(json.loads(answer), indent=2, ensure_ascii=False).encode())
        except (ValueError, UnicodeError):
            show(answer.decode(errors="replace"))
