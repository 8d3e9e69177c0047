"""The way to the service of this home: its socket."""

import contextlib
import json
import os
import socket
import time
from collections.abc import Iterator

from events.errors import HelixError
from orchestrator.home import SOCKET, Home

HANDOVER_SECONDS = 60
"""How long a service may hold the home while it starts or stops, and not yet or no longer listen."""

ANSWER_SECONDS = 300


class ServiceLost(HelixError):
    """The service went away in the middle of a call."""

    def __init__(self, name: str, cause: object) -> None:
        super().__init__(
            f"{name} did not answer ({cause})", "see with `helix events` whether the command took effect"
        )


def service_url() -> str:
    return os.environ.get("HELIX_URL", "").strip()


@contextlib.contextmanager
def connected(home: Home) -> Iterator[socket.socket | None]:
    """Gives None, holding the home's lock, if no service is up."""
    deadline = time.monotonic() + HANDOVER_SECONDS
    while time.monotonic() < deadline:
        if local := _connect(home):
            with local:
                yield local
            return
        if not home.is_claimed():
            with home.locked(exclusive=False) as held:
                if held:
                    yield None
                    return
        time.sleep(0.02)
    raise HelixError(f"a service holds {home.root} and does not answer", "restart `helix serve`")


def _connect(home: Home) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with contextlib.chdir(home.root):
            connection.connect(SOCKET)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def post(local: socket.socket, path: str, body: bytes) -> bytes:
    """One request to our own server, written out here: importing `http.client` takes a third of a command."""
    head = f"POST {path} HTTP/1.1\r\nHost: helix\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
    local.settimeout(ANSWER_SECONDS)
    try:
        # A refusal may come, and the connection close, before a large body has all been sent.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            local.sendall(head.encode() + body)
        with local.makefile("rb") as reply:
            status, length = reply.readline()[9:12], -1
            while line := reply.readline().strip():
                if line.lower().startswith(b"content-length:"):
                    length = int(line.partition(b":")[2])
            answer = reply.read(length)
    except OSError as error:
        raise ServiceLost("the service", error) from None
    if len(answer) != length:
        raise ServiceLost("the service", "it closed the connection")
    return accepted(int(status), answer)


def accepted(status: int, answer: bytes) -> bytes:
    """Raises the refusal that the answer holds, if it is one."""
    if status == 200:
        return answer
    if answer.startswith(b"{"):
        refusal = json.loads(answer)
        error = HelixError(refusal["error"], refusal["hint"])
        error.http_status = status
        raise error
    message, _, hint = answer.decode().strip().partition("\nhint: ")
    raise HelixError(f"API returned {status}: {message}", hint or None)
