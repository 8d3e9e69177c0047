"""The hosts of a fleet. Their leases are rows that they renew, and no events."""

from collections import defaultdict

import msgspec
import sqlalchemy as sa

from events.errors import HelixError, NotFound
from events.values import Stage
from orchestrator.domain.card import Card
from orchestrator.domain.room import HERE, Offer
from orchestrator.domain.times import stamp
from orchestrator.operations.engine import NO_SERVICE, Engine
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json
from orchestrator.projections import queries

SERVICE_NAME = "service"
SERVICE_CHANNEL = "helix_service"
HOSTS_CHANGED = "hosts"
NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

_HOSTS = sa.text(
    f"SELECT name, holder, workers, version, seen_at, {NOW} - seen_at, lease_ms, draining, trouble, offer "
    "FROM hosts ORDER BY name"
)
_DRAIN = sa.text("UPDATE hosts SET draining = :draining WHERE name = :name")
_NOTIFY = sa.text("SELECT pg_notify(:channel, :text)")


class Host(msgspec.Struct, frozen=True):
    name: str
    holder: str
    """The home that has the name. It also names the host's queue and its channel."""
    workers: int
    version: str
    seen_at: int
    unheard_ms: int
    lease_ms: int
    draining: bool
    trouble: str
    offer_json: str

    @property
    def gone(self) -> bool:
        """Its lease has ended, so none of its agents lives."""
        return self.unheard_ms > self.lease_ms

    @property
    def silent(self) -> bool:
        """It has missed enough heartbeats to be given nothing more."""
        return self.unheard_ms > self.lease_ms / 3

    @property
    def takes_cards(self) -> bool:
        return not (self.silent or self.draining or self.trouble)

    @property
    def offer(self) -> Offer:
        return msgspec.json.decode(self.offer_json, type=dict[str, dict[str, str]])

    def state(self, *, busy: bool) -> str:
        if self.silent:
            return "gone" if self.gone else "silent"
        if self.draining:
            return "draining" if busy else "drained"
        return "unfit" if self.trouble else "up"


def read_hosts(engine: Engine) -> dict[str, Host]:
    with engine.database.direct() as db:
        return {row.name: Host(*row) for row in db.execute(_HOSTS)}


def notify(db: sa.Connection, channel: str, text: str) -> None:
    db.execute(_NOTIFY, {"channel": channel, "text": text})


@operation
def listing(call: Call) -> list[Json]:
    """The service comes first. On SQLite it is the only host."""
    engine = call.engine
    hosts = read_hosts(engine) if engine.database.shared else _alone(engine)
    held: dict[str, list[Card]] = defaultdict(list)
    with engine.read() as board:
        for card in queries.with_runs(board):
            assert card.run
            held[card.run.host].append(card)
        configs = {project.id: project.config for project in queries.projects(board)}
    return [
        {
            "name": host.name or SERVICE_NAME,
            "state": host.state(busy=any(c.run and c.run.stage is not Stage.LAND for c in held[host.name])),
            "workers": host.workers,
            "version": host.version,
            "seen_at": stamp(host.seen_at),
            "trouble": host.trouble or None,
            "runs": [
                {
                    "id": card.run.id,
                    "stage": card.run.stage,
                    "card_id": card.id,
                    "number": card.number,
                    "name": card.name,
                    "project": configs[card.project_id].name,
                    "since": stamp(card.run.dispatched_at),
                }
                for card in held[host.name]
                if card.run
            ],
            "lacks": [
                {"project": configs[project_id].name, "agent": agent.name, "reason": agents[agent.name]}
                for project_id, agents in host.offer.items()
                for agent in (configs[project_id].agents if project_id in configs else ())
                if agents.get(agent.name)
            ],
        }
        for host in hosts.values()
    ]


def _alone(engine: Engine) -> dict[str, Host]:
    from importlib.metadata import version

    if engine.trouble() is NO_SERVICE:
        return {}
    workers, release = engine.settings.workers, version("helix-orchestrator")
    return {HERE: Host(HERE, "", workers, release, engine.clock(), 0, 1, False, "", "{}")}


@operation
def drain(call: Call, host: str, draining: bool = True) -> None:
    """A draining host finishes its runs and takes no more, until it is resumed or started again."""
    if not call.engine.database.shared:
        raise HelixError(
            "a home on SQLite has only its service",
            "`helix pause --all` lets runs finish, and starts no more",
        )
    name = HERE if host == SERVICE_NAME else host
    if not host or name not in read_hosts(call.engine):
        raise NotFound(f'there is no host "{host}"', "`helix workers` lists them")
    with call.engine.database.direct() as db:
        db.execute(_DRAIN, {"name": name, "draining": draining})
        notify(db, SERVICE_CHANNEL, HOSTS_CHANGED)
