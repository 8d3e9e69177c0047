"""`helix serve`: the API, the pool and the chores of one home."""

import hashlib
import os
import signal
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
from orchestrator.domain.scheduler import Room
from orchestrator.domain.waits import Cause, Wait
from orchestrator.home import Home
from orchestrator.operations.autopilot import end_abandoned
from orchestrator.operations.engine import AUTOPILOT_ONLY, Engine
from orchestrator.operations.projects import pull
from orchestrator.operations.registry import Call
from orchestrator.settings import load_settings
from workers import guardian, logs
from workers.chores.awake import KeepAwake
from workers.chores.chore import Chore
from workers.chores.integration import Integrate
from workers.chores.leftovers import clear_leftovers
from workers.chores.notify import Notify
from workers.chores.pilots import watch_pilots
from workers.chores.pulls import WatchPulls
from workers.chores.requeue import Requeue
from workers.chores.rescue import rescue
from workers.chores.retire import Retire, call_off_other_runs
from workers.chores.sweep import Sweep
from workers.chores.timers import wake_when_due
from workers.chores.unblock import unblock
from workers.jobs.job import perform
from workers.leases import Leases
from workers.ownership import owning
from workers.pool import Pool

RUNS_END_SECONDS = 25
STOPPING = Wait(Cause.NO_SERVICE, "Waiting for a worker: the service is stopping")

logger = structlog.get_logger()


class Service:
    def __init__(self, engine: Engine, home_id: str, retire: Retire | None = None) -> None:
        """With `retire` it is a temporary service, which serves autopilot runs only."""
        self.engine = engine
        self.leases = leases = Leases()
        workers = engine.settings.workers
        self.size = Room(agents=workers, landings=max(2, workers // 2), autopilot_only=retire is not None)
        self.pool = Pool(engine.settings.redis_url, home_id, self.size, partial(perform, engine, leases))
        self.timers = Chore("timers", partial(wake_when_due, engine))
        self.sweep = Chore("sweep", Sweep(engine))
        self.awake = Chore("awake", KeepAwake(leases))
        self.pilots = Chore("pilots", partial(watch_pilots, engine))
        self.integration = Chore("integration", Integrate(engine))
        self.requeue = Requeue(engine, self.pool, leases)
        self.chores = [
            Chore("rescue", partial(rescue, engine, leases)),
            Chore("requeue", self.requeue),
            Chore("unblock", partial(unblock, engine)),
            Chore("pulls", WatchPulls(engine)),
            self.integration,
            Chore("notify", Notify(engine)),
            self.timers,
            self.sweep,
            self.awake,
            self.pilots,
            *([Chore("retire", retire)] if retire else []),
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        engine = self.engine
        # While there are no workers, so that nothing is dispatched for a command that has died.
        end_abandoned(engine)
        if self.size.autopilot_only:
            call_off_other_runs(engine)
        engine.workers, engine.trouble, engine.committed = self.size, self._trouble, self._committed
        try:
            # Before any worker takes jobs, or one on its way to a worker would look lost.
            self.requeue()
            self.pool.start()
            pull(Call(engine, SERVICE))
            for chore in self.chores:
                chore.start()
            yield
        finally:
            engine.workers, engine.live.closing = Room(), True
            self.pool.close()
            if not self.leases.close(RUNS_END_SECONDS):
                logger.warning("some runs did not end in time; the next service takes them up")
            for chore in self.chores:
                chore.stop()

    def _trouble(self) -> Wait | None:
        if self.leases.closed:
            return STOPPING
        if error := self.engine.database.write_error:
            return Wait(Cause.NO_STORE, f"Waiting for the log to take writes: {error.message}")
        if self.pool.error:
            return Wait(Cause.NO_REDIS, f"Waiting for a worker: Redis cannot be used ({self.pool.error})")
        return AUTOPILOT_ONLY if self.size.autopilot_only else None

    def _committed(self, batch: Sequence[Recorded]) -> None:
        for recorded in batch:
            match recorded.event:
                case cards.RunDispatched(run_id, stage):
                    self.pool.enqueue(recorded.stream, run_id, stage)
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
                    self.awake.nudge()
        logs.log_events(batch)

    def _stop_run_of(self, card_id: str) -> None:
        with self.engine.read() as board:
            run = board.card(card_id).run
        if run and run.stopping:
            self.leases.stop(run.id)


def _told_to_stop() -> threading.Event:
    """The kernel may hand a signal to any thread, and Python's handler would then wait for ever for the
    sleeping main one. The wake-up pipe is written whichever thread it is."""
    stopping = threading.Event()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Under `nohup`, a closed terminal must not stop the night's work.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)

    def listen() -> None:
        os.read(signals, 1)
        stopping.set()

    threading.Thread(target=listen, name="signals", daemon=True).start()
    return stopping


def serve(*, temporary: bool = False) -> None:
    stopping = _told_to_stop()
    settings, home = load_settings(), Home.from_environment()
    logs.configure(settings)
    home_id = hashlib.sha256(os.fsencode(f"{os.uname().nodename}:{home.root}")).hexdigest()[:16]

    def give_up() -> bool:
        return stopping.is_set() or (temporary and home.is_wanted_by_a_service())

    with ExitStack() as stack:
        stack.enter_context(
            owning(home, settings.database_path or home.database, give_up, temporary=temporary)
        )
        os.chdir(home.root)
        engine = stack.enter_context(closing(Engine(home, settings)))
        port = None if temporary else stack.enter_context(server.loopback_socket(settings.port))
        socket = stack.enter_context(server.owner_socket(home))
        if ended := guardian.end_leftovers(home_id):
            logger.warning("ended processes that the last service left", count=ended)
        clear_leftovers(engine)
        os.environ[guardian.SERVICE_MARKER] = home_id
        stack.enter_context(guardian.guarded(home_id))
        stack.callback(guardian.end_leftovers, home_id)
        with ExitStack() as work:
            work.enter_context(
                Service(engine, home_id, Retire(engine, stopping) if temporary else None).running()
            )
            # The API outlives the runs, so that commands are answered until the lock is free.
            health = [(app.keyed_app(engine), port)] if port else []
            stack.enter_context(server.serving((app.socket_app(engine), socket), *health))
            # From then on a command waits for the lock, and none reaches a server that is closing.
            stack.callback(home.socket.unlink, missing_ok=True)
            redis = "external" if settings.redis_url else "embedded"
            logger.info(
                "ready",
                home=str(home.root),
                port=port and port.getsockname()[1],
                workers=settings.workers,
                redis=redis,
            )
            stopping.wait()
            logger.info("stopping")
    logger.info("stopped")
