"""What a service on PostgreSQL adds: its own lease, its workers' calls, and other processes' events."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from events import cards, projects
from events.database import StoreError
from events.event import Recorded
from orchestrator.domain.project import Project
from orchestrator.domain.room import HERE, Room
from orchestrator.operations.following import following
from orchestrator.operations.hosts import HOSTS_CHANGED, SERVICE_CHANNEL, notify
from orchestrator.projections import queries
from workers.chores.chore import Chore
from workers.fleet.membership import Membership
from workers.fleet.messages import PROJECTS_CHANGED
from workers.fleet.muster import Muster
from workers.fleet.parcels import channel_of
from workers.fleet.survey import Survey, tie_of
from workers.fleet.switchboard import Switchboard
from workers.jobs.station import Station

PULL_SECONDS = 10
TIE_SECONDS = 60
_FREEING_NOTHING = (cards.RunClaimed, cards.AgentLaunched, cards.NoticePosted)


class Hub:
    def __init__(self, station: Station, size: Room, stopping: threading.Event) -> None:
        self._engine = engine = station.engine
        self._guard = threading.Lock()
        self._own: set[int] = set()
        self._changed: set[str] = set()
        """The projects that other processes have changed, and that are yet to be scheduled."""
        self._tied: dict[str, tuple[int, float, str]] = {}
        self.membership = Membership(engine, HERE, station.leases, stopping)
        self.muster = Muster(engine, size, self._resize)
        self._switchboard = Switchboard(engine)
        self._survey = Survey(engine, self.membership.publish, away=False)
        station.doubt = self._doubt
        self._pull, self._look = Chore("pull", self._pull_now), Chore("survey", self._look_now)
        self._muster, self._calls = Chore("muster", self._muster_now), Chore("calls", self._switchboard)
        self.chores = [self._pull, self._look, self._muster, self._calls]

    @contextmanager
    def serving(self, react: Callable[[Sequence[Recorded]], None]) -> Iterator[None]:
        """`react` hears every process's events."""

        def hear(batch: Sequence[Recorded]) -> None:
            # Only the service dispatches, so a slot that another process freed is still empty.
            with self._guard:
                self._changed |= {
                    recorded.project_id
                    for recorded in batch
                    if recorded.position not in self._own and not isinstance(recorded.event, _FREEING_NOTHING)
                } - {""}
                self._own = {position for position in self._own if position > batch[-1].position}
            if self._changed:
                self._pull.nudge()
            if any(isinstance(recorded.event, projects.ProjectConfigured) for recorded in batch):
                self._look.nudge()
                self.tell(self.muster.hosts, PROJECTS_CHANGED)
            react(batch)

        self.muster.count()
        with following(self._engine, hear), self._engine.database.listening(SERVICE_CHANNEL, self._hear):
            try:
                yield
            finally:
                self._switchboard.close()

    def committed(self, batch: Sequence[Recorded]) -> None:
        with self._guard:
            self._own.update(recorded.position for recorded in batch)

    def queue_of(self, host: str) -> str | None:
        found = self.muster.hosts.get(host)
        return found.holder if found else None

    def tell(self, hosts: Collection[str], text: str) -> None:
        """One that misses it finds out in its next pass."""
        with suppress(StoreError), self._engine.database.direct() as db:
            for holder in filter(None, map(self.queue_of, filter(None, hosts))):
                notify(db, channel_of(holder), text)

    def _hear(self, text: str) -> None:
        if text in ("", HOSTS_CHANGED):
            self._muster.nudge()
        if not text:
            self._calls.nudge()
        elif text != HOSTS_CHANGED:
            self._switchboard.take(text)

    def _resize(self, room: Room) -> None:
        self._engine.workers = room
        if self._engine.live.closing:
            self._engine.workers = Room()
        self._pull.nudge()

    def _pull_now(self) -> float:
        """Every write also schedules the projects that were short of workers."""
        with self._guard:
            changed, self._changed = self._changed, set()
        try:
            with self._engine.write() as transaction:
                for project_id in sorted(changed):
                    transaction.concerns(project_id)
        except StoreError:
            with self._guard:
                self._changed |= changed
            raise
        return PULL_SECONDS

    def _muster_now(self) -> float:
        had_workers = self.muster.has_workers
        seconds = self.muster()
        if self.muster.has_workers and not had_workers:
            self._look.nudge()
        return seconds

    def _look_now(self) -> float:
        if not self.muster.has_workers:
            return TIE_SECONDS
        with self._engine.read() as board:
            found = queries.projects(board)
        self.muster.ties = {project.id: self._tie_of(project) for project in found}
        self._muster.nudge()
        return self._survey() if self._engine.settings.workers else TIE_SECONDS

    def _tie_of(self, project: Project) -> str:
        stamp, at, tie = self._tied.get(project.id, (None, 0.0, ""))
        if stamp != project.updated_at or time.monotonic() > at + TIE_SECONDS:
            tie = tie_of(project.config)
            self._tied[project.id] = project.updated_at, time.monotonic(), tie
        return tie

    def _doubt(self, project: Project, agent: str, sandbox: bool = False) -> str:
        return self._survey.doubt(project, agent, sandbox) if self.muster.has_workers and agent else ""
