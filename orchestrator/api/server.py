"""Listening sockets, and the thread that serves them."""

import asyncio
import contextlib
import errno
import os
import select
import socket
import threading
from collections.abc import Iterator

import uvicorn
from fastapi import FastAPI

from events.errors import HelixError
from orchestrator.home import SOCKET, Home

SHUTDOWN_SECONDS = 5
ARRIVAL_SECONDS = 0.02


@contextlib.contextmanager
def owner_socket(home: Home) -> Iterator[socket.socket]:
    """Call it before any thread starts: it changes the working directory and the umask for a moment."""
    home.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        umask = os.umask(0o177)
        try:
            with contextlib.chdir(home.root):
                listener.bind(SOCKET)
        finally:
            os.umask(umask)
        listener.listen(1024)
        try:
            yield listener
        finally:
            home.socket.unlink(missing_ok=True)


def port_socket(address: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
            raise HelixError(f"cannot listen on {address}: {cause}", "choose another with --listen") from None
        raise HelixError(f"cannot listen on port {port}: {cause}", "choose another with --port") from None
    # Connections inherit it. asyncio does not set it on these, and a body would wait for its head's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def serving(*pairs: tuple[FastAPI, socket.socket]) -> Iterator[None]:
    servers = [(_server(app), listener) for app, listener in pairs]
    urls = [_local_url(listener) for _, listener in pairs if listener.family != socket.AF_UNIX]
    for app, _ in pairs:
        app.state.local_url = urls[0] if urls else None

    async def serve() -> None:
        await asyncio.gather(*(server.serve([listener]) for server, listener in servers))

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        for server, _ in servers:
            server.should_exit = True
        thread.join(SHUTDOWN_SECONDS * 3)


def _local_url(listener: socket.socket) -> str:
    host = "[::1]" if listener.family == socket.AF_INET6 else "127.0.0.1"
    return f"http://{host}:{listener.getsockname()[1]}"


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn would hang up on a command that has connected, and has not been read yet."""
        if sockets and sockets[0].family == socket.AF_UNIX:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._until_unused(sockets[0]), SHUTDOWN_SECONDS)
        await super().shutdown(sockets)

    async def _until_unused(self, listener: socket.socket) -> None:
        # Twice in a row, since a connection that has just been accepted is in neither place.
        quiet = 0
        while quiet < 2:
            await asyncio.sleep(ARRIVAL_SECONDS)
            busy = select.select([listener], [], [], 0)[0] or self.server_state.connections
            quiet = 0 if busy else quiet + 1


def _server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return _Server(config)
