"""Free workers, and which host's a card gets."""

from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct, field, structs

from events.values import Stage
from orchestrator.domain.assignment import agent_for
from orchestrator.domain.card import Card, Step
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Queue

HERE = ""
"""The service, as a host."""

Offer = Mapping[str, Mapping[str, str]]
"""By project and agent, why a host cannot do such a run. The reason is empty where it can."""

NOT_LOOKED = "it has not yet looked at the project"

_SERVICE_ONLY = {Stage.REVIEW, Stage.EXPERIMENT}
"""These errands read or rewind the repository itself, and not only their card's part of it."""


def must_stay(project: Project, card: Card) -> str:
    """Why only the service can do the card's next run, if that is so."""
    if card.errand and card.errand.stage in _SERVICE_ONLY:
        return f"`helix {card.errand.stage}` works in the service's own repository"
    if card.grip and project.pilot and project.pilot.terms.library_root:
        return "its autopilot run has prompts on the service's disk"
    return ""


class Room(Struct):
    """A run is dispatched only to a free worker, so the choice of card is made as late as it can be."""

    agents: int = 0
    landings: int = 0
    autopilot_only: bool = False
    """A temporary service spends nothing that no `helix run` asked for."""
    away: dict[str, int] = field(default_factory=dict)
    """The workers of each host but the service, which alone lands."""
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """A host that is not named here tries anything."""
    landers: Collection[str] | None = None
    """The projects with a card that waits to land, if they are known."""
    held: dict[str, int] | None = None
    """In a fleet, each project's agents at work. By turns alone, long runs would end up with every worker."""

    def held_by(self, project_id: str) -> int:
        return self.held.get(project_id, 0) if self.held else 0

    def note_held(self, project_id: str) -> None:
        if self.held is not None:
            self.held[project_id] = self.held_by(project_id) + 1

    def less(self, runs: Iterable[tuple[str, str, int]]) -> "Room":
        """Given the count of runs by stage and host."""
        left = structs.replace(self, away=dict(self.away))
        for stage, host, count in runs:
            left.take(Stage(stage), host, count)
        return left

    def take(self, stage: Stage, host: str = HERE, count: int = 1) -> None:
        if stage is Stage.LAND:
            self.landings -= count
        elif host == HERE:
            self.agents -= count
        elif host in self.away:
            self.away[host] -= count

    def serves(self, queue: Queue) -> bool:
        return queue.grip is not None or not self.autopilot_only

    def may_fit(self, project_id: str) -> bool:
        """False only if nothing of the project's could go, which is told without reading it."""
        if self.landings > 0 and (self.landers is None or project_id in self.landers):
            return True
        return any(
            host not in self.offers or "" in self.offers[host].get(project_id, {}).values()
            for host in self._free()
        )

    def host_for(self, project: Project, card: Card, queue: Queue) -> str | None:
        """The host that has the card's worktree, or else the one with most workers free."""
        if not self.serves(queue):
            return None
        if queue.step is Step.LAND:
            return HERE if self.landings > 0 else None
        free = self._free()
        if self.offers or self.away:
            free = {host: count for host, count in free.items() if not self.lack(host, project, card, queue)}
        if card.begun and card.host in free:
            return card.host
        return max(free, key=free.__getitem__, default=None)

    def lack(self, host: str, project: Project, card: Card, queue: Queue) -> str:
        """Why the host cannot do the card's next run, however many of its workers are free."""
        if host != HERE and (why := must_stay(project, card)):
            return why
        if (offer := self.offers.get(host)) is None:
            return ""
        return offer.get(project.id, {}).get(agent_for(project, card, queue), NOT_LOOKED)

    def _free(self) -> dict[str, int]:
        return {host: count for host, count in ((HERE, self.agents), *self.away.items()) if count > 0}
