"""A site on PostgreSQL and Redis, and worker hosts that each have a home of their own."""

import signal
import subprocess
from contextlib import contextmanager

from tests.harness import HELIX, Site, eventually
from workers.processes.tree import end_marked


class Host:
    def __init__(self, site, name, inside=()):
        """`inside` is a command that runs the worker somewhere, such as in a namespace."""
        self.site, self.name, self.inside = site, name, inside
        self.folder = site.folder / f"host-{name}"
        self.root = self.folder / "home/hosts" / name
        self.log = self.folder / "worker.log"
        self.process = None
        (self.folder / "user").mkdir(parents=True)
        (self.folder / "bin").mkdir()
        self.environment = site.environment | {
            "HOME": str(self.folder / "user"),
            "HELIX_HOME": str(self.folder / "home"),
            "PATH": f"{site.environment['PATH']}:{self.folder / 'bin'}",
            "TEST_HOST": name,
        }

    def start(self, *arguments, wait=True):
        self._readies_before = self._readies()
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.inside, HELIX, "worker", "--name", self.name, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        return self.ready() if wait else self

    def ready(self):
        eventually(lambda: self._readies() > self._readies_before or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        return process.wait(60)

    def lose_power(self):
        """Its guardian and its agents die with it."""
        self.process.send_signal(signal.SIGSTOP)
        # It looks until none is left, since an agent may be starting a process at this very moment.
        end_marked("HOME", self.environment["HOME"], grace=0)
        self.stop(signal.SIGKILL)

    def _readies(self):
        return self.log.read_text().count('"event": "ready"') if self.log.exists() else 0


class Fleet(Site):
    def __init__(self, folder, database_url, redis_url):
        super().__init__(folder, database_url)
        self.environment["HELIX_REDIS_URL"] = redis_url
        self._hosts = []

    def host(self, name, inside=()):
        self._hosts.append(Host(self, name, inside))
        return self._hosts[-1]

    def hosts(self):
        return {host["name"]: host for host in self.call("hosts.listing")}

    def ran_on(self, name):
        """The host of each of the card's runs but its landings."""
        return [run["host"] for run in self.history(name, "RunDispatched") if run["stage"] != "land"]

    def complaints(self):
        """The tracebacks in any host's log."""
        logs = (
            path.read_text()
            for path in (self.service_log, *(host.log for host in self._hosts))
            if path.exists()
        )
        return [line for text in logs for line in text.splitlines() if "Traceback" in line]

    def close(self):
        for host in self._hosts:
            if host.process:
                host.stop()
        super().close()


@contextmanager
def running_fleet(folder, database_url, redis_url):
    fleet = Fleet(folder.resolve(), database_url, redis_url)
    try:
        yield fleet
    finally:
        fleet.close()
    assert not fleet.complaints()
