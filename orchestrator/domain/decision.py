"""One transaction's worth of new events, applied to the board as they are decided."""

from collections.abc import Callable, Iterable

from msgspec import structs

from events import cards, directory, edits
from events.event import Event, Recorded
from events.pulls import UpdateDue
from events.values import Outcome
from orchestrator.domain import pauses
from orchestrator.domain.actors import AUTOPILOT, SCHEDULER, SERVICE
from orchestrator.domain.board import Board, fold
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project

__all__ = ["AUTOPILOT", "SCHEDULER", "SERVICE", "Decision"]

_CHANGES_DONE = (cards.CardLanded, cards.CardClosed, cards.CardMoved, cards.CardReset, cards.ChildAdded)
_MAY_CLOSE = (cards.DependencyMet, cards.CardSuperseded, cards.ChildAdded, edits.DependenciesChanged)


class Decision:
    def __init__(self, board: Board, *, now: int, position: int, new_id: Callable[[str], str]) -> None:
        self.board = board
        self.now = now
        self.position = position
        self.new_id = new_id
        self.recorded: list[Recorded] = []
        self.before: dict[str, Project | None] = {}
        """The projects that this decision concerns, each as it stood beforehand."""

    def concerns(self, project_id: str) -> None:
        if project_id in self.before:
            return
        self.before[project_id] = None
        if self.board.has_project(project_id):
            project = self.board.project(project_id)
            self.before[project_id] = structs.replace(project, agent_pauses=dict(project.agent_pauses))

    def record(
        self, about: Card | Project, events: Iterable[Event], actor: str, cause: int | None = None
    ) -> None:
        """Each event after the first is caused by the one before it."""
        for event in events:
            project_id = about.project_id if isinstance(about, Card) else about.id
            cause = self.append(about.id, about.version + 1, project_id, event, actor, cause)
            if isinstance(about, Card):
                self._follow_up(about, event, cause)

    def record_in_directory(self, event: Event, actor: str) -> None:
        self.append(directory.STREAM, self.board.directory().version + 1, "", event, actor)

    def append(
        self, stream: str, version: int, project_id: str, event: Event, actor: str, cause: int | None = None
    ) -> int:
        if project_id:
            self.concerns(project_id)
        self.position += 1
        self.recorded.append(
            Recorded(self.position, stream, version, project_id, self.now, actor, cause, event)
        )
        fold(self.board, [(self.position, stream, self.now, actor, event)])
        return self.position

    @property
    def last(self) -> int | None:
        """The position of this decision's latest event, as the cause of the next."""
        return self.position if self.recorded else None

    def _follow_up(self, card: Card, event: Event, cause: int) -> None:
        if card.run and card.run.stopping and not card.run.worker:
            self.record(card, [cards.RunEnded(card.run.id, Outcome.STOPPED)], SCHEDULER, cause)
        if isinstance(event, cards.RunEnded) and _shows_nothing(event):
            project = self.board.project(card.project_id)
            self.record(project, pauses.after_no_verdict(project, event.run_id), SCHEDULER, cause)
        if isinstance(event, cards.WorkSubmitted) and card.has_open_pull:
            self.record(card, [UpdateDue("the forge's review is its gate")], SCHEDULER, cause)
        if isinstance(event, _MAY_CLOSE) and card.closes_itself and not card.unmet and not card.done:
            self.record(card, [cards.CardClosed()], SCHEDULER, cause)
        elif isinstance(event, _CHANGES_DONE):
            for dependent in self.board.dependents(card.id):
                if card.id in dependent.depends_on and (card.id in dependent.unmet) == card.done:
                    change = cards.DependencyMet(card.id) if card.done else cards.DependencyReopened(card.id)
                    self.record(dependent, [change], SCHEDULER, cause)


def _shows_nothing(ended: cards.RunEnded) -> bool:
    return ended.outage is None and ended.outcome in (Outcome.STOPPED, Outcome.INTERRUPTED)
