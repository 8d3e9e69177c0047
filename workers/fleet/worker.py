"""`helix worker`: a pool of agents for a service elsewhere."""

import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import structlog

from events.errors import HelixError
from orchestrator.domain.room import HERE, Room
from orchestrator.git.repository import MINIMUM_GIT, git_version
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.hosts import SERVICE_NAME, read_hosts
from orchestrator.projections import queries
from orchestrator.settings import Settings, load_settings
from workers import logs
from workers.chores.chore import Chore
from workers.crew import Crew, guarded_leases, id_of, told_to_stop
from workers.fleet.line import Line
from workers.fleet.membership import Membership
from workers.fleet.messages import PROJECTS_CHANGED, RUNS_CHANGED
from workers.fleet.outpost import Outpost
from workers.fleet.parcels import channel_of
from workers.fleet.survey import Survey
from workers.leases import Leases
from workers.ownership import owning_as_worker

HALT_SECONDS = 2
LOW_DISK_BYTES = 50 << 20

logger = structlog.get_logger()


class Worker:
    def __init__(
        self, engine: Engine, name: str, only: Sequence[str], leases: Leases, stopping: threading.Event
    ) -> None:
        self.engine, self.name, self.leases = engine, name, leases
        self.membership = membership = Membership(engine, name, leases, stopping)
        self.line = Line(engine, channel_of(membership.holder))
        outpost = Outpost(engine, leases, name, self.line)
        self.crew = Crew(outpost, membership.holder, Room(agents=engine.settings.workers))
        survey = Survey(engine, membership.publish, away=True, only=only)
        outpost.doubt, membership.trouble = survey.doubt, self._trouble
        self.survey, self.halt = Chore("survey", survey), Chore("halt", self._halt)
        self.chores = [
            *self.crew.chores,
            self.survey,
            self.halt,
            Chore("ship", outpost.ship),
            Chore("checkpoint", outpost.checkpoint),
            Chore("sweep", outpost.sweep),
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.membership.held(), self.engine.database.listening(self.line.channel, self._hear):
            try:
                self.crew.start()
                for chore in self.chores:
                    chore.start()
                yield
            finally:
                self.engine.live.closing = True
                self.membership.withdraw()
                self.crew.stop()

    def _hear(self, text: str) -> None:
        self.line.hear(text)
        if text in ("", RUNS_CHANGED):
            self.halt.nudge()
        if text in ("", PROJECTS_CHANGED):
            self.survey.nudge()

    def _halt(self) -> float:
        """Stops the runs that someone has stopped, or that the service has given up."""
        if held := set(self.leases):
            with self.engine.read() as board:
                cards = queries.with_runs(board, self.name)
            for run_id in held - {card.run.id for card in cards if card.run and not card.run.stopping}:
                self.leases.stop(run_id)
        return HALT_SECONDS

    def _trouble(self) -> str:
        if error := self.crew.pool.error:
            return f"unable to use Redis ({error})"
        return "out of disk" if shutil.disk_usage(self.engine.home.root).free < LOW_DISK_BYTES else ""


def work(name: str, *only: str) -> None:
    stopping, settings = told_to_stop(), load_settings()
    logs.configure(settings)
    _check(settings)
    # Its own folder, so that one machine can have the service and workers under one HELIX_HOME.
    home = Home.from_environment()
    name = _checked(name) if name else _default_name(home)
    home.create()
    home = Home(home.root / "hosts" / name)
    with ExitStack() as stack:
        stack.enter_context(owning_as_worker(home, stopping.is_set))
        os.chdir(home.root)
        engine = stack.enter_context(closing(Engine(home, settings)))
        engine.committed = logs.log_events
        worker = Worker(engine, name, only, stack.enter_context(guarded_leases(engine)), stopping)
        with engine.read() as board:
            known = {
                label for project in queries.projects(board) for label in (project.id, project.config.name)
            }
        for unknown in set(only) - known:
            logger.warning("there is no such project yet", project=unknown)
        if HERE not in read_hosts(engine):
            logger.warning("no service uses this database yet; cards come once `helix serve` does")
        with worker.running():
            logger.info("ready", name=name, home=str(home.root), workers=settings.workers)
            stopping.wait()
            logger.info("stopping")
    logger.info("stopped")


def _check(settings: Settings) -> None:
    alone = "on one machine, `helix serve` has workers of its own"
    if not settings.postgres_url:
        raise HelixError(
            "a worker needs the service's PostgreSQL", f"set HELIX_DATABASE_URL to postgresql://…; {alone}"
        )
    if not settings.redis_url:
        raise HelixError("a worker needs the service's Redis", f"set HELIX_REDIS_URL to redis://…; {alone}")
    if not settings.workers:
        raise HelixError("HELIX_WORKERS is 0, so this worker could run nothing", "give it --workers")
    if git_version() < MINIMUM_GIT:
        raise HelixError("this host's git is too old", "install git 2.38 or newer")


def _checked(name: str) -> str:
    if name == SERVICE_NAME or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}", name):
        raise HelixError(
            f"{name!r} cannot be a worker's name",
            f'use up to 63 letters, digits, dots and dashes, and not "{SERVICE_NAME}"',
        )
    return name


def _default_name(home: Home) -> str:
    machine = re.sub(r"[^A-Za-z0-9-]", "", os.uname().nodename.partition(".")[0]).strip("-")
    return f"{machine[:40] or 'host'}-{id_of(home)[:4]}"
