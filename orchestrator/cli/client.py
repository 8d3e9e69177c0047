"""Calls an operation: on the service's socket if one is up, else in this process."""

import contextlib
import functools
import getpass
import http.client
import json
import os
import socket
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from events.errors import HelixError
from orchestrator.home import SOCKET, Home

if TYPE_CHECKING:
    from orchestrator.operations.engine import Engine

HANDOVER_SECONDS = 60
"""How long a service may hold the home while it starts or stops, and not yet or no longer listen."""

ANSWER_SECONDS = 300


def call(operation: str, **arguments: Any) -> Any:
    return json.loads(send(Home.from_environment(), operation, arguments))


def call_for_json(operation: str, **arguments: Any) -> bytes:
    return send(Home.from_environment(), operation, arguments, indent=True)


def send(home: Home, operation: str, arguments: dict[str, Any], *, indent: bool = False) -> bytes:
    _refuse_remote()
    request = {"arguments": arguments, "user": _user(), "folder": os.getcwd(), "indent": indent}
    try:
        body = json.dumps(request, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise HelixError("an argument, or the name of the current folder, is not UTF-8 text") from None
    deadline = time.monotonic() + HANDOVER_SECONDS
    while time.monotonic() < deadline:
        if connection := _connect(home):
            return _exchange(connection, operation, body)
        if not home.is_claimed():
            with home.locked(exclusive=False) as held:
                if held:
                    from orchestrator.operations.registry import perform

                    return perform(local_engine(home.root), operation, body)
        time.sleep(0.02)
    raise HelixError(f"a service holds {home.root} and does not answer", "restart `helix serve`")


@functools.cache
def local_engine(root: Path) -> "Engine":
    from orchestrator.operations.engine import Engine
    from orchestrator.settings import load_settings

    _refuse_remote()
    return Engine(Home(root), load_settings())


def _refuse_remote() -> None:
    if os.environ.get("HELIX_URL"):
        raise HelixError(
            "HELIX_URL is set, and this version reaches only a service on this machine", "unset it"
        )


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return str(os.getuid())


def _connect(home: Home) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with contextlib.chdir(home.root):
            connection.connect(SOCKET)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        connection.close()
        return None
    connection.settimeout(ANSWER_SECONDS)
    return connection


def _exchange(connection: socket.socket, operation: str, body: bytes) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("helix")) as session:
        session.sock = connection
        try:
            session.request("POST", f"/operations/{operation}", body)
            response = session.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise ServiceLost(
                f"the service did not answer ({error})",
                "see with `helix events` whether the command took effect",
            ) from None
    if response.status != 200:
        refusal = json.loads(answer)
        raise HelixError(refusal["error"], refusal["hint"])
    return answer


class ServiceLost(HelixError):
    """The service went away in the middle of a call."""


def keep_calling(operation: str, **arguments: Any) -> Any:
    """For a read that follows the log, and so should outlast a restart of the service."""
    while True:
        with contextlib.suppress(ServiceLost):
            return call(operation, **arguments)
