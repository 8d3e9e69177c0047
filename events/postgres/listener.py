"""Hears a channel's notifications on a connection of its own, and connects again when that is lost."""

import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
import structlog
from psycopg import sql

from events.postgres.address import Address

RECONNECT_SECONDS = 0.5

logger = structlog.get_logger()


@contextmanager
def listening(address: Address, channel: str, hear: Callable[[str], None]) -> Iterator[None]:
    stopped = threading.Event()
    # Closing one end wakes the thread, which otherwise sleeps until the server speaks.
    bell, rope = socket.socketpair()

    def tell(payload: str) -> None:
        try:
            if not stopped.is_set():
                hear(payload)
        except Exception:
            logger.exception("a notification was not acted on", channel=channel)

    def listen() -> None:
        with address.connect() as connection, selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            selector.register(bell, selectors.EVENT_READ)
            connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
            tell("")
            while not stopped.is_set():
                heard = list(connection.notifies(timeout=0))
                for notification in heard:
                    tell(notification.payload)
                if not heard:
                    selector.select()

    def keep_listening() -> None:
        with bell:
            while not stopped.is_set():
                with suppress(psycopg.Error, OSError):
                    listen()
                stopped.wait(RECONNECT_SECONDS)

    thread = threading.Thread(target=keep_listening, name=f"listen-{channel}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        rope.close()
        thread.join(RECONNECT_SECONDS)
