"""A service spoken to in full HTTP: at `HELIX_URL`, or on its socket for streams and uploads."""

import contextlib
import http.client
import os
import socket
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from events.errors import HelixError
from orchestrator.api.paths import PREFIX, SIGNATURE
from orchestrator.cli.transport import ANSWER_SECONDS, ServiceLost, accepted, connected, service_url
from orchestrator.home import Home

CONNECT_SECONDS = 10


class Service:
    def __init__(
        self, connection: http.client.HTTPConnection, name: str, root: str = "", key: str = ""
    ) -> None:
        self.name = name
        self._connection, self._root, self._key = connection, root, key

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        content_type: str = "application/json",
        seconds: float = ANSWER_SECONDS,
    ) -> http.client.HTTPResponse:
        """It follows no redirect, so the key goes to this service alone."""
        headers = {"Content-Type": content_type} if body is not None else {}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        with self.answering():
            self._connection.sock.settimeout(seconds)
            # A refusal may come, and the connection close, before a large body has all been sent.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                self._connection.request(method, self._root + path, body, headers)
            response = self._connection.getresponse()
        if not response.getheader(SIGNATURE):
            raise self._stranger(f"it answered HTTP {response.status}, and not as Helix does")
        return response

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        try:
            yield
        except http.client.BadStatusLine as error:
            if not isinstance(error, http.client.RemoteDisconnected):
                raise self._stranger("it does not speak HTTP") from None
            raise ServiceLost(self.name, error) from None
        except (OSError, http.client.HTTPException) as error:
            raise ServiceLost(self.name, error) from None

    def _stranger(self, why: str) -> HelixError:
        return HelixError(f"{self.name} is not a Helix orchestrator: {why}", "correct HELIX_URL, or unset it")

    def post(self, path: str, body: bytes | Iterable[bytes], kind: str = "application/json") -> bytes:
        response = self.request("POST", path, body, kind)
        with self.answering():
            return accepted(response.status, response.read())

    def close(self) -> None:
        self._connection.close()


def over(local: socket.socket) -> Service:
    connection = http.client.HTTPConnection("helix")
    connection.sock = local
    return Service(connection, "the service")


@contextlib.contextmanager
def reached(home: Home) -> Iterator[Service | None]:
    """Gives None, holding the home's lock, if no service is up."""
    if url := service_url():
        with contextlib.closing(_remote(url)) as service:
            yield service
        return
    with connected(home) as local:
        yield over(local) if local else None


def _remote(url: str) -> Service:
    key = os.environ.get("HELIX_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise HelixError("HELIX_API_KEY holds characters that no key has", "make one with `helix key create`")
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise ValueError("it should look like http://127.0.0.1:8080")
        connection = _connection(parts.scheme, parts.hostname, parts.port)
    except (ValueError, http.client.InvalidURL) as error:
        raise HelixError(f"HELIX_URL is not valid: {error}") from None
    try:
        connection.connect()
    except (OSError, UnicodeError) as error:
        raise HelixError(
            f"cannot reach {url}: {error}", "start `helix serve` there, or correct HELIX_URL"
        ) from None
    return Service(connection, url, parts.path.rstrip("/").removesuffix(PREFIX), key)


def _connection(scheme: str, host: str, port: int | None) -> http.client.HTTPConnection:
    if scheme == "http":
        return http.client.HTTPConnection(host, port, timeout=CONNECT_SECONDS)
    import ssl

    context = ssl.create_default_context()
    if os.environ.get("HELIX_TLS_SKIP_VERIFY", "").lower() in ("1", "true", "yes"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return http.client.HTTPSConnection(host, port, timeout=CONNECT_SECONDS, context=context)
