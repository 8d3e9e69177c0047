"""A host's lease: a row that it renews, timed by the database's clock.

The host counts from just before each renewal, on its own clock, and stops its agents well before the end.
So the two clocks need not agree on the time, and only roughly on the length of a second.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version

import msgspec
import sqlalchemy as sa
import structlog

from events.database import StoreError
from events.errors import HelixError
from orchestrator.domain.room import HERE, Offer
from orchestrator.operations.engine import Engine
from orchestrator.operations.homes import holder_of
from orchestrator.operations.hosts import HOSTS_CHANGED, NOW, SERVICE_CHANNEL, notify, read_hosts
from workers.chores.chore import Chore
from workers.guardian import elapsed
from workers.leases import Leases

BEATS_IN_A_LEASE = 10
TRUSTED_SHARE = 2 / 3
RETRY_SECONDS = 0.5

_RENEW = sa.text(f"""
    INSERT INTO hosts (name, holder, workers, version, seen_at, lease_ms, trouble)
    VALUES (:name, :holder, :workers, :version, {NOW}, :lease_ms, :trouble)
    ON CONFLICT (name) DO UPDATE SET
        holder = excluded.holder, workers = excluded.workers, version = excluded.version,
        seen_at = excluded.seen_at, lease_ms = excluded.lease_ms, trouble = excluded.trouble,
        draining = hosts.draining AND NOT :joining,
        offer = CASE WHEN :joining THEN '{{}}' ELSE hosts.offer END
    WHERE hosts.holder = excluded.holder OR hosts.seen_at + hosts.lease_ms < excluded.seen_at
    RETURNING name""")
_OURS = "name = :name AND holder = :holder"
_OFFER = sa.text(f"UPDATE hosts SET offer = :offer WHERE {_OURS} AND offer <> :offer")
_WITHDRAW = sa.text(f"UPDATE hosts SET draining = true WHERE {_OURS}")
_LEAVE = sa.text(f"DELETE FROM hosts WHERE {_OURS}")

logger = structlog.get_logger()


class Membership:
    def __init__(self, engine: Engine, name: str, leases: Leases, stopping: threading.Event) -> None:
        self._engine, self._name, self._leases, self._stopping = engine, name, leases, stopping
        self._version = version("helix-orchestrator")
        self._cut_off = False
        self.trouble: Callable[[], str] = lambda: ""
        self._ousted = False
        self.holder = holder_of(engine.home)
        """The home's lock shows that its last process is dead, so the next may have its lease at once."""

    @contextmanager
    def held(self) -> Iterator[None]:
        self._join()
        chores = [Chore("heartbeat", self._beat), Chore("lease", self._leases.watch)]
        for chore in chores:
            chore.start()
        try:
            yield
        finally:
            for chore in chores:
                chore.stop()
            # While a run has not ended its agent may live, so the lease must then run out.
            if not self._leases:
                with suppress(StoreError):
                    self._change(_LEAVE)
        if self._ousted:
            raise self._taken()

    def _join(self) -> None:
        """Another home's lease on the name is waited out, unless it is seen to be renewed."""
        seen_at = None
        while not self._renew(joining=True):
            if other := read_hosts(self._engine).get(self._name):
                if seen_at not in (None, other.seen_at):
                    raise self._taken()
                if seen_at is None:
                    logger.info("another home has this host's lease; waiting to see whether it lives")
                seen_at = other.seen_at
            if self._stopping.wait(RETRY_SECONDS):
                raise SystemExit(0)
        self._change(None)

    def _beat(self) -> float:
        try:
            renewed = self._renew(joining=False)
        except StoreError as error:
            if not self._cut_off:
                logger.error("cannot renew this host's lease", error=error.message)
            self._cut_off = True
            return RETRY_SECONDS
        if self._cut_off and renewed:
            logger.info("this host's lease is renewed")
        self._cut_off = False
        if not renewed:
            self._ousted = True
            self._stopping.set()
        return self._engine.settings.lease / BEATS_IN_A_LEASE

    def publish(self, offer: Offer) -> None:
        self._change(_OFFER, offer=msgspec.json.encode(offer, order="sorted").decode())

    def withdraw(self) -> None:
        """So that what this host gives up as it stops does not come back to it."""
        with suppress(StoreError):
            self._change(_WITHDRAW)

    def _renew(self, *, joining: bool) -> bool:
        settings, began = self._engine.settings, elapsed()
        row = {
            "name": self._name,
            "holder": self.holder,
            "workers": settings.workers,
            "version": self._version,
            "lease_ms": round(settings.lease * 1000),
            "trouble": self.trouble(),
            "joining": joining,
        }
        with self._engine.database.direct() as db:
            if not db.execute(_RENEW, row).first():
                return False
        self._leases.extend(began + settings.lease * TRUSTED_SHARE)
        return True

    def _change(self, statement: sa.TextClause | None, **values: str) -> None:
        with self._engine.database.direct() as db:
            row = {"name": self._name, "holder": self.holder, **values}
            if statement is None or db.execute(statement, row).rowcount:
                notify(db, SERVICE_CHANNEL, HOSTS_CHANGED)

    def _taken(self) -> HelixError:
        if self._name == HERE:
            return HelixError(
                "a service is already running for this database, from another home",
                "stop it, or add this machine's agents with `helix worker`",
            )
        return HelixError(f'another worker is already called "{self._name}"', "give this one another --name")
