"""A real PostgreSQL of a test's own, in a temporary folder and on a free port."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.ports import reserved_port

START_SECONDS = 60


def _program(name):
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda p: float(p.parts[-3]))
    found = shutil.which(name) or (installed and str(installed[-1]))
    assert found, "these tests need PostgreSQL's initdb and postgres"
    return found


def _unprivileged():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    def __init__(self, folder, address=None, settings=()):
        """It listens on loopback, and on `address` too if one is given. Its URLs then name that."""
        self.folder, self.host = Path(folder), address or "127.0.0.1"
        self.password = secrets.token_hex(12)
        self.process = None
        self._names = (f"test{number}" for number in itertools.count(1))
        self.port = reserved_port()
        self._settings = {
            "listen_addresses": ",".join({"127.0.0.1", self.host}),
            "port": self.port,
            "unix_socket_directories": "",
            # What was committed survives a killed server without this, and no test cuts the power.
            "fsync": "off",
            "shared_buffers": "32MB",
        } | dict(settings)
        (self.folder / "password").write_text(self.password)
        if user := _unprivileged():
            for path in (self.folder, self.folder / "password"):
                os.chown(path, user["user"], user["group"])
        options = "--username=helix --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C"
        done = subprocess.run(
            [_program("initdb"), *options.split(), "--no-sync", "data"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            **user,
        )
        assert done.returncode == 0, done.stderr
        (self.folder / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")

    def url(self, database="postgres", host=None):
        return f"postgresql://helix:{self.password}@{host or self.host}:{self.port}/{database}"

    def new_database(self, options="LOCALE_PROVIDER icu ICU_LOCALE 'en-US-u-ka-shifted'"):
        """The URL of an empty one. It sorts as most real ones do: by language, ignoring punctuation."""
        name = next(self._names)
        self.ask(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return self.url(name)

    def drop_database(self, url):
        self.ask(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def ask(self, statement, database="postgres"):
        with psycopg.connect(self.url(database, "127.0.0.1"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [_program("postgres"), "-D", "data", *settings],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_unprivileged(),
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                self.ask("SELECT 1")
                return
            time.sleep(0.05)
        raise AssertionError((self.folder / "log").read_text())

    def stop(self, how=signal.SIGINT):
        """Cuts its clients off, and shuts down cleanly."""
        if self.process:
            children = psutil.Process(self.process.pid).children() if self.process.poll() is None else []
            self.process.send_signal(how)
            self.process.wait()
            psutil.wait_procs(children, START_SECONDS)
            self.process = None

    def kill(self):
        """As a crash: the next start recovers from the write-ahead log."""
        self.stop(signal.SIGQUIT)

    def restart(self):
        self.stop()
        self.start()


@contextmanager
def running_postgres(address=None, **settings):
    # Not in pytest's own folders, which only their owner may enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = PostgresServer(folder, address, settings)
        try:
            server.start()
            yield server
        finally:
            server.kill()
