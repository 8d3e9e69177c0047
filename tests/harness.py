"""A scratch home, repository and service, driven as a user would."""

import json
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import yaml

from orchestrator.cli import client
from orchestrator.home import Home
from tests import warm

HELIX = str(Path(sys.executable).with_name("helix"))
AGENT = str(Path(__file__).with_name("scripted_agent.py"))
# Only these are on the PATH, so that no test can reach an agent CLI that the machine happens to have.
TOOLS = "git sh bash env cat cp mv rm mkdir ls sleep touch grep sed head tail wc sort tr cut setsid date"
_GIT_CONFIG = "[user]\nname = tester\nemail = tester@example.invalid\n[maintenance]\nauto = false\n"


def eventually(look, seconds=60, every=None):
    """What `look` gives, as soon as that is true. The longer a look takes, the less often it looks."""
    began = looked = time.monotonic()
    while not (found := look()):
        waited, took = time.monotonic() - began, time.monotonic() - looked
        assert waited < seconds, f"still {found!r} after {seconds} s"
        time.sleep(every or min(0.02 + 25 * took, 0.1 + waited / 2, 0.5))
        looked = time.monotonic()
    return found


def connect(home, database_url):
    """Straight to a home's database, as another program would. Each statement commits by itself."""
    if not database_url:
        return sqlite3.connect(home.database, isolation_level=None)
    import psycopg

    return psycopg.connect(database_url, autocommit=True)


@cache
def _tools():
    return list(filter(None, map(shutil.which, TOOLS.split())))


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        _engine(home := Home(Path(folder))).close()
        return home.database.read_bytes()


def _engine(home, **settings):
    # Not at the top: pytest's first process imports this file, and its workers wait for it.
    from orchestrator.operations.engine import Engine
    from orchestrator.settings import Settings

    return Engine(home, Settings(**settings))


class Site:
    warm = False
    """Whether `helix` is forked from a process that has imported it, and not started afresh."""

    def __init__(self, folder, database_url=None):
        self.folder = folder
        self.database_url = database_url
        self.home = Home(folder / "home")
        self.repo = folder / "repo"
        self.scripts = folder / "scripts"
        self.service = None
        self.service_log = folder / "service.log"
        for name in ("repo", "scripts", "user", "bin"):
            (folder / name).mkdir(parents=True)
        for tool in _tools():
            (folder / "bin" / Path(tool).name).symlink_to(tool)
        self.environment = {
            "PATH": str(folder / "bin"),
            "HOME": str(folder / "user"),
            "USER": "tester",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "HELIX_HOME": str(self.home.root),
            "HELIX_BACKOFF_SLEEP": "0",
        }
        if self.warm:
            self.environment |= {"TMPDIR": tempfile.gettempdir(), "HELIX_WORKERS": "4"}
        if database_url:
            self.environment["HELIX_DATABASE_URL"] = database_url
        self.git("init", "--initial-branch=main")
        with (self.repo / ".git/config").open("a") as config:
            config.write(_GIT_CONFIG)
        self.commit({"README.md": "# test\n"})

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *arguments], cwd=self.repo, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "--message", "By the user")

    def landed(self):
        """The ids of the cards whose commits are on main, oldest first."""
        return self.git("log", "--reverse", "--format=%(trailers:key=Helix-Card,valueonly)", "main").split()

    def run(self, *arguments, cwd=None, stdin="", **variables):
        command, cwd, env = [HELIX, *map(str, arguments)], cwd or self.repo, self.environment | variables
        if self.warm and warm.can_stand_in(variables):
            return warm.run(command, cwd, env, stdin, timeout=120)
        return subprocess.run(
            command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, timeout=120
        )

    def start(self, *arguments, cwd=None, variables=None, **streams):
        """`helix` in the background. The streams are given as to `subprocess.Popen`."""
        variables = variables or {}
        kind = warm.Process if self.warm and warm.can_stand_in(variables) else subprocess.Popen
        command, env = [HELIX, *map(str, arguments)], self.environment | variables
        return kind(command, cwd=cwd or self.repo, env=env, stdin=subprocess.DEVNULL, **streams)

    def put_helix_on_the_path(self):
        """For a shell's command lines, and so for agents too."""
        command = [sys.executable, "-I", "-S", warm.__file__, warm.address] if self.warm else [HELIX]
        (self.folder / "bin/helix").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self.folder / "bin/helix").chmod(0o755)

    def helix(self, *arguments, **options):
        """The output of a command that must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.helix(*arguments))

    def call(self, operation, **arguments):
        """An operation with no process to start, for tests that poll."""
        return json.loads(client.send(self.home, operation, arguments, **self._settings))

    def engine(self):
        """One of its own on the site's database, for the caller to close."""
        return _engine(self.home, **self._settings)

    def _skip_the_migrations(self):
        """A test that begins with a command, and each cold one, still runs them."""
        if self.warm and not self.database_url and not self.home.root.exists():
            self.home.create()
            self.home.database.write_bytes(_empty_database())

    @property
    def _settings(self):
        return {"database_url": self.database_url} if self.database_url else {}

    def project_file(self, *tasks, name="test", limits=None, **spec):
        """A task may be just its title. Unless told otherwise, the board drains with nobody watching."""
        spec = {
            "repository": {"url": str(self.repo)},
            "agent": {
                "runtime": "command",
                "command": [sys.executable, "-I", "-S", AGENT, str(self.scripts)],
            },
            "approvals": {"spec": "auto", "implementation": "auto"},
            "auto_start_backlog_tasks": True,
            "verify": False,
            "kanban": {"wip_limits": limits or {}},
            "tasks": [{"title": task} if isinstance(task, str) else task for task in tasks],
        } | spec
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump({"kind": "Project", "metadata": {"name": name}, "spec": spec}))
        return path

    def apply(self, *tasks, **spec):
        self._skip_the_migrations()
        path = self.project_file(*tasks, **spec)
        return self.call("applying.apply", text=path.read_text(), source=path.name, folder=str(self.folder))

    def script(self, card, stage, shell):
        """What the agent does in that stage of that card, or of `any` card."""
        (self.scripts / f"{card}.{stage}").write_text(shell)

    def hold(self, card, stage):
        """The agent waits in that stage until `release`."""
        self.script(card, stage, 'until [ -e "$SCRIPTS/$HELIX_CARD_NAME.go" ]; do sleep 0.1; done; succeed')

    def release(self, card):
        (self.scripts / f"{card}.go").touch()

    def journal(self, card=None, stage=None, event="start"):
        path = self.scripts / "journal"
        entries = map(json.loads, path.read_text().split("\n")[:-1]) if path.exists() else ()
        wanted = {"card_name": card, "stage": stage, "event": event}
        return [
            entry for entry in entries if all(value in (None, entry[key]) for key, value in wanted.items())
        ]

    def prompts(self, card, stage):
        return [
            (self.scripts / f"{entry['run_id']}.prompt").read_text() for entry in self.journal(card, stage)
        ]

    def cards(self, project="test"):
        return {card["name"]: card for card in self.call("reading.cards", project=project)}

    def card(self, name, project="test"):
        return self.cards(project)[name]

    def until(self, name, status=None, reason=None, project="test", seconds=60):
        """The card, once it has that status, and that text in its queue_reason."""

        def look():
            card = self.card(name, project)
            return (
                status in (None, card["status"]) and (reason or "") in card.get("queue_reason", "") and card
            )

        try:
            return eventually(look, seconds)
        except AssertionError:
            raise AssertionError(f"{name} is still {self.card(name, project)}") from None

    def drained(self, project="test", seconds=120):
        eventually(lambda: all(card["status"] == "done" for card in self.cards(project).values()), seconds)

    def events(self, **filters):
        page = {"position": 0, "more": True}
        events = []
        while page["more"]:
            page = self.call("history.events", since={"position": page["position"]}, **filters)
            events += page["events"]
        return events

    def act(self, command, name, **arguments):
        """One of the `cards` operations, on the card of that name."""
        return self.call(f"cards.{command}", card=self.card(name)["id"], **arguments)

    def details(self, name):
        return self.call("reading.card", card=self.card(name)["id"])

    def history(self, name, kind):
        """The data of the card's events of one type."""
        return [event["data"] for event in self.events(card=self.card(name)["id"], types=[kind])]

    def attempts(self, card, stage):
        return [int(entry["attempt"]) for entry in self.journal(card, stage)]

    def changed_by(self, name):
        """The files in the card's commit on main."""
        return self.git("show", "--name-only", "--format=", self.card(name)["merge_commit_hash"]).split()

    def serve(self, *arguments, wait=True, **variables):
        self._skip_the_migrations()
        before = self._readies()
        with self.service_log.open("a") as log:
            self.service = self.start("serve", "--port", 0, *arguments, variables=variables, stderr=log)
        if wait:
            eventually(lambda: self._readies() > before or self.service.poll() is not None)
            assert self.service.poll() is None, self.service_log.read_text()
        return self.service

    def stop(self, how=signal.SIGTERM):
        service, self.service = self.service, None
        service.send_signal(how)
        code = service.wait(60)
        # A child that a killed service had just forked holds its socket and its locks for a moment.
        eventually(lambda: how != signal.SIGKILL or not self.home.is_claimed())
        return code

    def close(self):
        if self.service:
            self.service.send_signal(signal.SIGCONT)
            self.stop()
        client.local_engine.cache_clear()

    def _readies(self):
        return self.service_log.read_text().count('"event": "ready"') if self.service_log.exists() else 0


def gate(name):
    """Shell that waits until `Site.release(name)`."""
    return f'until [ -e "$SCRIPTS/{name}.go" ]; do sleep 0.1; done'


def quick(title, **more):
    """A task that skips the spec."""
    return {"title": title, "just_do_it": True} | more


def result(**fields):
    """Shell that writes the agent's result file."""
    return f'printf %s {shlex.quote(json.dumps(fields))} > "$HELIX_RESULT_FILE"'
