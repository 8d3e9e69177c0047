"""The service's watch over its hosts: whose workers it may use, and whose runs are lost."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from logging import INFO, WARNING

import sqlalchemy as sa
import structlog
from msgspec.structs import replace

from events.cards import RunEnded
from events.values import Outcome
from orchestrator.domain.card import Card
from orchestrator.domain.room import HERE, Offer, Room
from orchestrator.domain.runs import Ending
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.hosts import NOW, Host, read_hosts
from orchestrator.projections import queries
from workers.chores.rescue import spending_of
from workers.guardian import elapsed
from workers.jobs.context import Job
from workers.processes.supervision import StopSignal

EVERY_SECONDS = 1
GRACE_SHARE = 1 / 5
"""Of a lease. After the service or the database was away, hosts have this long to show that they live."""
NO_REDIS = "the service has no HELIX_REDIS_URL"

_FORGET = sa.text(f"DELETE FROM hosts WHERE seen_at + lease_ms < {NOW} - 24 * 3600 * 1000")

logger = structlog.get_logger()


class Muster:
    def __init__(self, engine: Engine, own: Room, resize: Callable[[Room], None]) -> None:
        self._engine, self._own, self._resize = engine, own, resize
        self._watching_since = self._watched_at = -math.inf
        self._states: dict[str, str] = {}
        self._basis: object = None
        self.hosts: dict[str, Host] = {}
        self.has_workers = False
        """It stays set, so that the service does not take what it cannot do while its workers restart."""
        self.ties: dict[str, str] = {}
        """By project, what keeps its runs on the service. One that is not here has not been looked at."""

    def __call__(self) -> float:
        engine = self._engine
        # The runs are read first, so a host that is then gone was gone after it took them.
        with engine.read() as board:
            away = [card for card in queries.with_runs(board) if card.run and card.run.host]
        self.count()
        now, grace = elapsed(), engine.settings.lease * GRACE_SHARE
        if now > self._watched_at + max(grace, 3 * EVERY_SECONDS):
            self._watching_since = now
        self._watched_at, settled = now, now > self._watching_since + grace
        for card in away:
            assert card.run
            host = self.hosts.get(card.run.host)
            if not card.run.worker:
                if not host or (settled and host.silent) or host.trouble:
                    self._give_up(card, f"Its host {card.run.host} could not begin the run")
            elif not host or (settled and host.gone):
                self._give_up(card, f"Its host {card.run.host} was lost during the run")
            elif not host.silent:
                with suppress(OSError):
                    os.utime(engine.home.run_dir(card.id, card.run.id))
        return EVERY_SECONDS

    def count(self) -> None:
        self.hosts = hosts = read_hosts(self._engine)
        self.has_workers |= any(hosts)
        self._tell_of_changes()
        basis = [(host.name, host.takes_cards and host.workers, host.offer_json) for host in hosts.values()]
        if (basis, ties := self.ties) != self._basis:
            self._resize(self._room(ties))
            self._basis = basis, ties

    @property
    def shortage(self) -> str:
        """Why no host at all takes cards, for when none does."""
        if any(self.hosts) and not self._engine.settings.redis_url:
            return NO_REDIS
        states = [
            f"{name} is {host.trouble or host.state(busy=True)}" for name, host in self.hosts.items() if name
        ]
        own = "is draining" if self._own.agents else "has none of its own"
        return f"the service {own}, and {', '.join(states[:3]) or 'no `helix worker` is up'}"

    def _room(self, ties: dict[str, str]) -> Room:
        own = self.hosts.get(HERE)
        usable = [host for host in self.hosts.values() if host.name and host.takes_cards]
        usable = usable if self._engine.settings.redis_url else []
        offers = {host.name: _less_ties(host.offer, ties) for host in usable}
        # Alone, the service tries any card, and an agent that fails is paused with its own error.
        if own and self.has_workers:
            offers[HERE] = own.offer
        agents = 0 if own and own.draining else self._own.agents
        return replace(
            self._own, agents=agents, away={host.name: host.workers for host in usable}, offers=offers
        )

    def _tell_of_changes(self) -> None:
        states = {name: host.state(busy=True) for name, host in self.hosts.items() if name}
        for name in {*states, *self._states}:
            if (state := states.get(name, "stopped")) != self._states.get(name):
                logger.log(
                    WARNING if state in ("silent", "gone", "unfit") else INFO, f"host is {state}", host=name
                )
        if states != self._states:
            self._states = states
            if not self._engine.settings.redis_url:
                logger.error(f"workers are given no cards: {NO_REDIS}")
            with self._engine.database.direct() as db:
                db.execute(_FORGET)

    def _give_up(self, card: Card, why: str) -> None:
        assert card.run
        with self._engine.read() as board:
            job = Job(self._engine, card, board.project(card.project_id), card.run, StopSignal())
        ending = spending_of(job, Ending(RunEnded(card.run.id, Outcome.INTERRUPTED, why)))
        runs.give_up(self._engine, card, ending)


def _less_ties(offer: Offer, ties: dict[str, str]) -> Offer:
    return {
        project_id: dict.fromkeys(agents, ties[project_id]) if ties[project_id] else agents
        for project_id, agents in offer.items()
        if project_id in ties
    }
