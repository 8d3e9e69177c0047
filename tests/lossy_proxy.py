"""Stands between a test and its PostgreSQL, and loses a connection at the worst moment."""

import select
import socket
import threading
from contextlib import suppress


class LossyProxy:
    def __init__(self, server, url):
        self._target = ("127.0.0.1", server.port)
        self._door = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{server.port}/", f":{self._door.getsockname()[1]}/")
        self.lose = None
        """`"commit"` or `"answer"`: what is lost of the next commit that appends events."""
        self.stays_down = False
        """Whether nothing gets through after that."""
        self.down = False
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._door.shutdown(socket.SHUT_RDWR)
        self._door.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._door.accept()[:1], daemon=True).start()

    def _carry(self, client):
        appending = False
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            while not self.down:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    appending |= bool(self.lose) and b"SAVEPOINT appending" in data
                    if appending and source is client and b"COMMIT\0" in data:
                        if self.lose == "answer":
                            server.sendall(data)
                            server.recv(1 << 16)
                        self.lose, self.down = None, self.stays_down
                        return
                    (server if source is client else client).sendall(data)
