"""Reads what happened to a project, and parts what the scheduler decided from what it was given."""

import heapq

import sqlalchemy as sa
from msgspec.structs import replace

from events import autopilot, cards, log, projects
from events.event import Recorded
from events.values import Outcome, Spec
from orchestrator.domain.board import fold
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.decision import AUTOPILOT, SCHEDULER, SERVICE
from orchestrator.domain.memory import QueuedBoard
from orchestrator.domain.queues import queue_of
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import blocker
from orchestrator.simulation.capacity import Capacity
from orchestrator.simulation.measures import Meter
from orchestrator.simulation.script import Act, Dispatch, End, Leave, Script

_RUN_EVENTS = [kind.__name__ for kind in (cards.RunDispatched, cards.RunClaimed, cards.RunEnded)]
_NOT_MOVES = (cards.WorktreeCleared, cards.CardBudgetRaised)
"""The first changes no wait, and a simulation derives the second from the project's settings."""
_REPORTS = (cards.ReviewReported, cards.StageReported)
"""What they led to is in the log already, and acting on them again would file their cards twice."""
_NO_SPEC = Spec("", "", "")


class History:
    def __init__(self, db: sa.Connection, project_id: str) -> None:
        self.project_id = project_id
        self.board = QueuedBoard()
        self.meter = Meter()
        self.capacity = Capacity(project_id)
        self.scripts: dict[str, Script] = {}
        self.project_events: list[Recorded] = []
        """Those that came from outside the scheduler: settings, pauses and resumptions."""
        self.ends_at = 0
        self._moved_at: dict[str, int] = {}
        self._last_end: tuple[Recorded, End] | None = None
        others = log.read(db, other_than_project=project_id, types=_RUN_EVENTS)
        for recorded in heapq.merge(log.read(db, project_id=project_id), others, key=lambda r: r.position):
            if recorded.at > self.ends_at and self.capacity.idle and self._has_work_ready():
                self.capacity.note_service(self.ends_at, up=False)
            self.ends_at = recorded.at
            self.capacity.observe(recorded)
            if recorded.project_id == project_id:
                self._take(recorded)
        self.capacity.note_service(self.ends_at, up=True)
        for card in self.board.cards.values():
            self._close_script(card)

    def _has_work_ready(self) -> bool:
        """With a service up, such a card would have been dispatched in the transaction that freed it."""
        queues = filter(None, map(queue_of, self.board.heads(self.project_id)))
        return any(q.step in STAGES and not blocker(self.board.project(self.project_id), q) for q in queues)

    def _take(self, recorded: Recorded) -> None:
        if isinstance(recorded.event, cards.SpecWritten):
            # Specs are most of a log's bytes, and no decision reads them.
            recorded = replace(recorded, event=replace(recorded.event, spec=_NO_SPEC))
        event, stream, at, actor = recorded.event, recorded.stream, recorded.at, recorded.actor
        card = self.board.cards.get(stream)
        step, verdicts = (card.step, len(card.verdicts)) if card else (None, 0)
        fold(self.board, [(recorded.position, stream, at, actor, event)])
        self.meter.observe(recorded)
        if self._follows_from_end(recorded):
            return
        if isinstance(event, cards.CardCreated):
            self.scripts[stream], self._moved_at[stream] = Script(at, event, actor, []), at
        elif card is None:
            # What the autopilot took and let go of is in the cards' scripts, so it must not steer again.
            if actor not in (SCHEDULER, AUTOPILOT) and not isinstance(event, autopilot.AutopilotStarted):
                self.project_events.append(recorded)
        else:
            self._take_move(
                recorded, card, Act(0, event, actor, step if len(card.verdicts) > verdicts else None)
            )

    def _take_move(self, recorded: Recorded, card: Card, act: Act) -> None:
        event, moves = recorded.event, self.scripts[card.id].moves
        after_ms = recorded.at - self._moved_at[card.id]
        if isinstance(event, cards.RunDispatched):
            moves.append(Dispatch(event.stage))
        elif isinstance(event, cards.RunEnded):
            moves.append(end := End(after_ms, Ending(event)))
            self._last_end = recorded, end
        elif act.gate is not None or _comes_from_outside(recorded, card):
            moves.append(replace(act, after_ms=after_ms))
        else:
            return
        self._moved_at[card.id] = recorded.at

    def _follows_from_end(self, recorded: Recorded) -> bool:
        """A run's result, back-off and reset time are recorded just after its end, and belong with it."""
        if self._last_end is None or recorded.at != self._last_end[0].at:
            return False
        (ended, end), event = self._last_end, recorded.event
        if isinstance(event, projects.AgentPaused) and event.resets_at:
            end.resets_in_ms = event.resets_at - recorded.at
        elif recorded.stream != ended.stream or isinstance(event, _REPORTS):
            return False
        elif isinstance(event, cards.RetryScheduled):
            end.backoff_ms = event.retry_at - recorded.at
        elif recorded.cause == ended.position and recorded.actor == ended.actor != SCHEDULER:
            end.ending = replace(end.ending, result=event)
        else:
            return False
        return True

    def _close_script(self, card: Card) -> None:
        moves, after_ms = self.scripts[card.id].moves, self.ends_at - self._moved_at[card.id]
        if card.run:
            moves.append(End(after_ms, Ending(cards.RunEnded(card.run.id, Outcome.INTERRUPTED))))
        if not card.done:
            moves.append(Leave(0 if card.run else after_ms))


def _comes_from_outside(recorded: Recorded, card: Card) -> bool:
    """Not the scheduler's decisions, nor a worker's notes on how a run is getting on."""
    noted = card.run is not None and recorded.actor == SERVICE
    return recorded.actor != SCHEDULER and not noted and not isinstance(recorded.event, _NOT_MOVES)
