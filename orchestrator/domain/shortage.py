"""Why no host can take a card. Like the hosts themselves, this is of the present and not in the log."""

from collections import defaultdict

from orchestrator.domain.card import Card, Step
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_of
from orchestrator.domain.room import HERE, NOT_LOOKED, Room
from orchestrator.domain.waits import WORKER, Cause, Wait, first_line
from orchestrator.domain.wording import some_of

NAMED_HOSTS = 3
NAMED_LACKS = 3


class Shortage(Wait, frozen=True):
    """A fleet's standing trouble, which holds only the cards that none of its hosts can take."""

    workers: Room | None = None
    """All of them, free or not."""

    def of(self, project: Project, card: Card) -> Wait:
        """For a card that needs only a worker."""
        queue, room = queue_of(card), self.workers
        if room is None or queue is None or queue.step is Step.LAND:
            return WORKER
        hosts = [host for host, count in ((HERE, room.agents), *room.away.items()) if count > 0]
        if not hosts:
            return Wait(Cause.NO_HOST, self.text)
        lacking = defaultdict(list)
        for host in hosts:
            lacking[room.lack(host, project, card, queue)].append(host or "the service")
        if "" in lacking or NOT_LOOKED in lacking:
            return WORKER
        lacks = [
            f"{some_of(names, NAMED_HOSTS)}: {first_line(why)}"
            for why, names in list(lacking.items())[:NAMED_LACKS]
        ]
        return Wait(Cause.NO_HOST, f"Waiting for a worker: no host can take it ({'; '.join(lacks)})")
