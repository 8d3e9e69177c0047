"""A real Redis of a test's own, on a unix socket, with nothing kept across a restart."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import redis

from tests.harness import eventually


class RedisServer:
    def __init__(self, folder, address=None):
        """`address` is one in a network namespace of the test's own, where any port is free."""
        self.folder, self.url = folder, f"unix://{folder}/redis.sock"
        self._listen = ["--port", "0", "--unixsocket", f"{folder}/redis.sock"]
        if address:
            password = secrets.token_hex(12)
            self.url, self._listen = (
                f"redis://:{password}@{address}",
                ["--bind", address, "--requirepass", password],
            )
        self.process = None

    def start(self):
        program = shutil.which("redis-server")
        assert program, "these tests need redis-server on the PATH"
        self.process = subprocess.Popen(
            [program, *self._listen, "--save", ""],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def ask(self, *command):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*command)

    def _answers(self):
        try:
            return self.ask("PING")
        except redis.ConnectionError:
            return False


@contextmanager
def running_redis(address=None):
    # pytest's own folders can be too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="redis-") as folder:
        server = RedisServer(folder, address)
        try:
            server.start()
            yield server
        finally:
            server.kill()
