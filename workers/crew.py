"""What every host has, the service or a worker: a pool, the chores that look after it, and a guardian."""

import atexit
import hashlib
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import structlog

from orchestrator.domain.room import Room
from orchestrator.git.spares import spares
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from workers import guardian
from workers.chores.awake import KeepAwake
from workers.chores.caches import prune_caches
from workers.chores.chore import Chore
from workers.chores.leftovers import clear_leftovers
from workers.chores.requeue import Requeue
from workers.chores.rescue import rescue
from workers.chores.spares import DiscardSpares
from workers.jobs.job import perform
from workers.jobs.station import Station
from workers.leases import Leases
from workers.pool import Pool

RUNS_END_SECONDS = 25

logger = structlog.get_logger()


class Crew:
    def __init__(self, station: Station, namespace: str, size: Room) -> None:
        engine, self.leases = station.engine, station.leases
        self.pool = Pool(engine.settings.redis_url, namespace, size, partial(perform, station))
        self.awake = Chore("awake", KeepAwake(self.leases))
        self._requeue = Requeue(engine, self.pool, self.leases, station.name)
        self.chores = [
            Chore("rescue", partial(rescue, station)),
            Chore("requeue", self._requeue),
            Chore("caches", partial(prune_caches, engine)),
            Chore("spares", DiscardSpares(self.leases)),
            self.awake,
        ]

    def start(self) -> None:
        # Before any worker takes jobs, or one on its way to a worker would look lost.
        self._requeue()
        self.pool.start()

    def stop(self) -> bool:
        """Gives whether every run ended in time."""
        self.pool.close()
        if not (ended := self.leases.close(RUNS_END_SECONDS)):
            logger.warning("some runs did not end in time; they are taken up again")
        return ended


def id_of(home: Home) -> str:
    return hashlib.sha256(os.fsencode(f"{os.uname().nodename}:{home.root}")).hexdigest()[:16]


@contextmanager
def guarded_leases(engine: Engine) -> Iterator[Leases]:
    """For a process that holds the home. No agent of that home lives before the block, or after it."""
    home_id = id_of(engine.home)
    if ended := guardian.end_leftovers(home_id):
        logger.warning("ended processes that the last service left", count=ended)
    clear_leftovers(engine)
    spares.keep_in(engine.home.spares)
    # By then the home's lock is free, so no command waits for it.
    atexit.register(spares.discard)
    os.environ[guardian.SERVICE_MARKER] = home_id
    with guardian.guarded(home_id, timed=engine.database.shared) as tell_guardian:
        try:
            yield Leases(tell_guardian)
        finally:
            guardian.end_leftovers(home_id)
            spares.keep_in(None)


def told_to_stop() -> threading.Event:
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
