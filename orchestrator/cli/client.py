"""Calls an operation: on a service if one is up or named, else in this process."""

import contextlib
import functools
import json
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from events.errors import HelixError
from orchestrator.api.paths import OPERATIONS, PREFIX
from orchestrator.cli.patience import patient
from orchestrator.cli.transport import ServiceLost, connected, post, service_url
from orchestrator.domain.bounds import ATTACHMENT_BYTES
from orchestrator.home import Home
from orchestrator.user import local_user

if TYPE_CHECKING:
    from orchestrator.operations.engine import Engine


def call(operation: str, **arguments: Any) -> Any:
    return json.loads(send(Home.from_environment(), operation, arguments))


def call_for_json(operation: str, **arguments: Any) -> bytes:
    return send(Home.from_environment(), operation, arguments, indent=True)


@patient
def keep_calling(operation: str, **arguments: Any) -> Any:
    """For a read that follows the log, and so should outlast a restart of the service on this machine."""
    while not service_url():
        with contextlib.suppress(ServiceLost):
            return call(operation, **arguments)
    return call(operation, **arguments)


def send(
    home: Home, operation: str, arguments: dict[str, Any], *, indent: bool = False, **settings: str
) -> bytes:
    """`settings` stand in for the environment's, if no service is up."""
    request = {"arguments": arguments, "user": local_user(), "folder": os.getcwd(), "indent": indent}
    request["organization"] = os.environ.get("HELIX_ORG", "").strip()
    try:
        body = json.dumps(request, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise HelixError("an argument, or the name of the current folder, is not UTF-8 text") from None
    path = f"{OPERATIONS}/{operation}"
    if service_url():
        from orchestrator.cli.http_transport import reached

        with reached(home) as service:
            assert service
            return service.post(path, body)
    with connected(home) as local:
        if local:
            return post(local, path, body)
        from orchestrator.operations.registry import perform

        return perform(local_engine(home.root, **settings), operation, body)


def upload(names: tuple[str, ...]) -> list[dict[str, str]]:
    """Sends files ahead of the operation that attaches them. All are looked at before any is sent."""
    paths = [Path(name) for name in names]
    for path in paths:
        if path.stat().st_size > ATTACHMENT_BYTES:
            raise HelixError(f"{path} is larger than the {ATTACHMENT_BYTES >> 20} MiB allowed")
        if path.is_dir():
            raise HelixError(f"{path} is a folder", "attach its files, or a zip of it")
    return [{"token": _staged(Home.from_environment(), path), "filename": path.name} for path in paths]


def _staged(home: Home, path: Path) -> str:
    from orchestrator.cli.http_transport import reached

    with path.open("rb") as file, reached(home) as service:
        if service is None:
            from orchestrator.operations.uploads import stage

            return stage(home, file, path.name).token
        boundary = os.urandom(16).hex()
        kind = f"multipart/form-data; boundary={boundary}"
        return str(json.loads(service.post(f"{PREFIX}/uploads", _as_a_form(file, boundary), kind)))


def _as_a_form(file: IO[bytes], boundary: str) -> Iterator[bytes]:
    yield f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="file"\r\n\r\n'.encode()
    yield from iter(lambda: file.read(1 << 20), b"")
    yield f"\r\n--{boundary}--\r\n".encode()


@functools.cache
def local_engine(root: Path, **settings: str) -> "Engine":
    from orchestrator.operations.engine import Engine
    from orchestrator.settings import load_settings

    refuse_remote()
    engine = Engine(Home(root), load_settings(**settings))
    weakref.finalize(engine, engine.database.close)
    return engine


def refuse_remote() -> None:
    if service_url():
        raise HelixError(
            "this command works on the home's own files, and so not over HELIX_URL",
            "run it on the service's machine, with HELIX_URL unset",
        )
