"""`helix serve`: the API, the pool and the chores of one home."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import structlog

from events import autopilot, cards, projects
from events.event import Recorded
from events.values import Outcome
from orchestrator.api import app, server
from orchestrator.domain.decision import SERVICE
from orchestrator.domain.evolve import HALTING
from orchestrator.domain.room import Room
from orchestrator.domain.shortage import Shortage
from orchestrator.domain.waits import Cause, Wait
from orchestrator.home import Home
from orchestrator.operations.autopilot import end_abandoned
from orchestrator.operations.engine import AUTOPILOT_ONLY, Engine
from orchestrator.operations.projects import pull
from orchestrator.operations.registry import Call
from orchestrator.settings import load_settings
from workers import logs
from workers.chores.chore import Chore
from workers.chores.integration import Integrate
from workers.chores.notify import Notify
from workers.chores.pilots import watch_pilots
from workers.chores.pulls import WatchPulls
from workers.chores.retention import retain
from workers.chores.retire import Retire, call_off_other_runs
from workers.chores.sandboxes import TrySandboxes
from workers.chores.sweep import Sweep
from workers.chores.takeovers import watch_takeovers
from workers.chores.timers import wake_when_due
from workers.chores.unblock import unblock
from workers.crew import Crew, guarded_leases, id_of, told_to_stop
from workers.fleet.hub import Hub
from workers.fleet.messages import RUNS_CHANGED
from workers.jobs.station import Station
from workers.leases import Leases
from workers.monitoring.meters import Meters
from workers.monitoring.readiness import Readiness
from workers.monitoring.routes import monitoring_routes
from workers.ownership import owning

STOPPING = Wait(Cause.NO_SERVICE, "Waiting for a worker: the service is stopping")

logger = structlog.get_logger()


class Service:
    def __init__(self, engine: Engine, leases: Leases, stopping: threading.Event, *, temporary: bool) -> None:
        """A temporary service serves autopilot runs only."""
        self.engine, self.leases = engine, leases
        workers, shared = engine.settings.workers, engine.database.shared
        landings = engine.settings.landings or max(4 if shared else 2, workers // 2)
        self.size = Room(agents=workers, landings=landings, autopilot_only=temporary)
        station = Station(engine, leases)
        self.crew = Crew(station, id_of(engine.home), self.size)
        self.hub = Hub(station, self.size, stopping) if shared else None
        self.timers = Chore("timers", partial(wake_when_due, engine))
        self.sweep = Chore("sweep", Sweep(engine))
        self.pilots = Chore("pilots", partial(watch_pilots, engine))
        self.integration = Chore("integration", Integrate(engine))
        meters = Meters(engine)
        self.routes = monitoring_routes(meters, Readiness(engine, lambda: not self.crew.pool.error, stopping))
        lasting = [Chore("meters", meters.keep_up), Chore("retention", partial(retain, engine))]
        self.chores = [
            *self.crew.chores,
            *(self.hub.chores if self.hub else ()),
            Chore("takeovers", partial(watch_takeovers, engine)),
            Chore("unblock", partial(unblock, engine)),
            Chore("pulls", WatchPulls(engine)),
            Chore("sandboxes", TrySandboxes(engine)),
            self.integration,
            Chore("notify", Notify(engine)),
            self.timers,
            self.sweep,
            self.pilots,
            *([Chore("retire", Retire(engine, stopping))] if temporary else lasting),
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        engine, hub = self.engine, self.hub
        with ExitStack() as stack:
            if hub:
                stack.enter_context(hub.membership.held())
            # While there are no workers, so that nothing is dispatched for a command that has died.
            end_abandoned(engine)
            if self.size.autopilot_only:
                call_off_other_runs(engine)
            engine.workers, engine.trouble, engine.committed = self.size, self._trouble, self._committed
            if hub:
                stack.enter_context(hub.serving(self._react))
            stack.callback(self._stop)
            self.crew.start()
            pull(Call(engine, SERVICE))
            for chore in self.chores:
                chore.start()
            yield

    def _stop(self) -> None:
        """Other hosts' runs go on, and the next service takes their results."""
        self.engine.live.closing = True
        self.engine.workers = Room()
        self.crew.stop()
        for chore in self.chores:
            chore.stop()

    def _trouble(self) -> Wait | None:
        if self.leases.closed:
            return STOPPING
        if error := self.engine.database.write_error:
            return Wait(Cause.NO_STORE, f"Waiting for the log to take writes: {error.message}")
        if error_text := self.crew.pool.error:
            return Wait(Cause.NO_REDIS, f"Waiting for a worker: Redis cannot be used ({error_text})")
        if self.size.autopilot_only:
            return AUTOPILOT_ONLY
        if self.hub or not self.size.agents:
            why = self.hub.muster.shortage if self.hub else "the service was started with none"
            return Shortage(Cause.NO_HOST, f"Waiting for a worker: {why}", workers=self.engine.workers)
        return None

    def _committed(self, batch: Sequence[Recorded]) -> None:
        hub = self.hub
        if hub:
            hub.committed(batch)
        for recorded in batch:
            if isinstance(event := recorded.event, cards.RunDispatched):
                queue = hub.queue_of(event.host) if hub and event.host else ""
                if queue is not None:
                    self.crew.pool.enqueue(recorded.stream, event.run_id, event.stage, queue)
        if not hub:
            self._react(batch)

    def _react(self, batch: Sequence[Recorded]) -> None:
        for recorded in batch:
            match recorded.event:
                case autopilot.AutopilotStarted():
                    self.pilots.nudge()
                    self.timers.nudge()
                case event if isinstance(event, HALTING):
                    self._stop_run_of(recorded.stream)
                    self.sweep.nudge()
                case cards.CardLanded():
                    self.sweep.nudge()
                    self.integration.nudge()
                case cards.RunEnded(outcome=Outcome.STOPPED):
                    self.sweep.nudge()
                case cards.RetryScheduled() | projects.AgentPaused() | projects.DailyBudgetReached():
                    self.timers.nudge()
                case cards.AgentLaunched():
                    self.crew.awake.nudge()
        logs.log_events(batch)

    def _stop_run_of(self, card_id: str) -> None:
        with self.engine.read() as board:
            run = board.card(card_id).run
        if run and run.stopping:
            self.leases.stop(run.id)
            if self.hub and run.host:
                self.hub.tell([run.host], RUNS_CHANGED)


def serve(*, temporary: bool = False) -> None:
    stopping = told_to_stop()
    settings, home = load_settings(), Home.from_environment()
    logs.configure(settings)
    database = None if settings.postgres_url else settings.database_path or home.database

    def give_up() -> bool:
        return stopping.is_set() or (temporary and home.is_wanted_by_a_service())

    with ExitStack() as stack:
        stack.enter_context(owning(home, database, give_up, temporary=temporary))
        os.chdir(home.root)
        engine = stack.enter_context(closing(Engine(home, settings)))
        address = str(settings.listen), settings.port
        port = None if temporary else stack.enter_context(server.port_socket(*address))
        socket = stack.enter_context(server.owner_socket(home))
        leases = stack.enter_context(guarded_leases(engine))
        with ExitStack() as work:
            service = Service(engine, leases, stopping, temporary=temporary)
            work.enter_context(service.running())
            # The API outlives the runs, so that commands are answered until the lock is free.
            health = [(app.keyed_app(engine), port)] if port else []
            served = [(app.socket_app(engine), socket), *health]
            for application, _ in served:
                application.include_router(service.routes)
            stack.enter_context(server.serving(*served))
            # From then on a command waits for the lock, and none reaches a server that is closing.
            stack.callback(home.socket.unlink, missing_ok=True)
            redis = "external" if settings.redis_url else "embedded"
            logger.info(
                "ready",
                home=str(home.root),
                listen=port and port.getsockname()[0],
                port=port and port.getsockname()[1],
                workers=settings.workers,
                redis=redis,
            )
            stopping.wait()
            logger.info("stopping")
    logger.info("stopped")
