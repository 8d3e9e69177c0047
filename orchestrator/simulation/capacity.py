"""The workers that a project had. The log does not record the service, so this is read from the runs."""

from collections import Counter

from events import cards
from events.event import Recorded
from events.values import Stage


class Capacity:
    def __init__(self, project_id: str) -> None:
        self._project_id = project_id
        self._runs: dict[str, Stage] = {}
        self._agents = 0
        self._down = False
        self.workers = 1
        """The most agent runs at once, or the highest number of a worker that claimed one."""
        self.taken: Counter[int] = Counter()
        """By time, the change in how many workers other projects held."""
        self.service: dict[int, bool] = {}
        """By time, whether a service was up from then on."""

    @property
    def idle(self) -> bool:
        return not self._runs and not self._down

    def observe(self, recorded: Recorded) -> None:
        event = recorded.event
        if isinstance(event, cards.RunDispatched):
            self._runs[event.run_id] = event.stage
            self._count(recorded, event.stage, 1)
            self.note_service(recorded.at, up=True)
        elif isinstance(event, cards.RunEnded):
            self._count(recorded, self._runs.pop(event.run_id), -1)
        elif isinstance(event, cards.RunClaimed) and self._runs[event.run_id] is not Stage.LAND:
            number = event.worker.rpartition("-")[2]
            self.workers = max(self.workers, int(number) if number.isdecimal() else 0)

    def note_service(self, at: int, *, up: bool) -> None:
        if up == self._down:
            self._down, self.service[at] = not up, up

    def _count(self, recorded: Recorded, stage: Stage, change: int) -> None:
        if stage is Stage.LAND:
            return
        self._agents += change
        self.workers = max(self.workers, self._agents)
        if recorded.project_id != self._project_id:
            self.taken[recorded.at] += change
