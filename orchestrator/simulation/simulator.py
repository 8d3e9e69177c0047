"""Plays a history on a clock of its own. Every start, retry and pause is decided by the real domain."""

import heapq
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from msgspec.structs import replace

from events import cards, projects
from events.event import Event, Recorded
from events.values import Outcome, Stage
from orchestrator.domain.budget import review_card_budget
from orchestrator.domain.card import Card
from orchestrator.domain.decision import SERVICE, Decision
from orchestrator.domain.memory import QueuedBoard
from orchestrator.domain.project import Project
from orchestrator.domain.room import Room
from orchestrator.domain.runs import claim, end_run
from orchestrator.domain.scheduler import schedule, wake
from orchestrator.simulation.history import History
from orchestrator.simulation.measures import Meter
from orchestrator.simulation.script import Act, Dispatch, End, Leave

Happening = Callable[[Decision, Any], None]


class Simulator:
    def __init__(self, history: History, limits: Mapping[str, int], workers: int) -> None:
        self.board = QueuedBoard()
        self.meter = Meter()
        self._history, self._limits, self._workers = history, limits, workers
        self._agenda: list[tuple[int, int, Happening, Any]] = []
        self._serial = count()
        self._next: dict[str, int] = {}
        """By card, its place in its script."""
        self._busy: set[str] = set()
        self._taken = 0
        self._up = True
        self._alarm: int | None = None
        for recorded in history.project_events:
            self._plan(recorded.at, self._change_project, recorded)
        self._plan(history.ends_at, self._lift_pause, None)
        for card_id, script in history.scripts.items():
            self._plan(script.arrives_at, self._arrive, card_id)
        for at, change in history.capacity.taken.items():
            if at >= history.project_events[0].at:
                self._plan(at, self._share_workers, change)
            else:
                self._taken += change
        for at, up in history.capacity.service.items():
            self._plan(at, self._set_service, up)

    @property
    def _project(self) -> Project:
        return self.board.project(self._history.project_id)

    def run(self) -> None:
        agenda, position = self._agenda, 0
        while agenda:
            decision = Decision(self.board, now=agenda[0][0], position=position, new_id=self._new_id)
            decision.concerns(self._history.project_id)
            while agenda and agenda[0][0] == decision.now:
                _, _, happen, argument = heapq.heappop(agenda)
                happen(decision, argument)
            free = self._workers - self._taken - len(self._busy)
            schedule(decision, Room(free, landings=1) if self._up else Room())
            for recorded in tuple(decision.recorded):
                self._follow(decision, recorded)
            if (alarm := self._project.wake_at) != self._alarm:
                self._alarm = alarm
                if alarm is not None:
                    self._plan(max(alarm, decision.now), self._wake_project, None)
            position = decision.position

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}_{next(self._serial)}"

    def _plan(self, at: int, happen: Happening, argument: Any) -> None:
        heapq.heappush(self._agenda, (at, next(self._serial), happen, argument))

    def _follow(self, decision: Decision, recorded: Recorded) -> None:
        self.meter.observe(recorded)
        event = recorded.event
        if type(event) is cards.RunDispatched:
            self._begin_run(decision, self.board.card(recorded.stream), event)
        elif type(event) is cards.RetryScheduled:
            self._plan(event.retry_at, self._wake_card, self.board.card(recorded.stream))

    def _begin_run(self, decision: Decision, card: Card, run: cards.RunDispatched) -> None:
        """What people did to the card while it really waited for this run is skipped with the wait."""
        moves, wanted = self._history.scripts[card.id].moves, Dispatch(run.stage)
        place = next((i for i in range(self._next[card.id], len(moves)) if moves[i] == wanted), None)
        if place is None:
            self._plan(decision.now, self._withhold, card)
            return
        if run.stage is not Stage.LAND:
            self._busy.add(card.id)
        decision.record(card, claim(card, run.run_id, "simulated"), SERVICE)
        self._go_to(decision, card, place + 1)

    def _go_to(self, decision: Decision, card: Card, place: int) -> None:
        self._next[card.id] = place
        moves = self._history.scripts[card.id].moves
        if place < len(moves) and not isinstance(move := moves[place], Dispatch):
            earliest = self._history.ends_at if isinstance(move, Leave) else 0
            self._plan(max(decision.now + move.after_ms, earliest), self._make_move, (card, place))

    def _arrive(self, decision: Decision, card_id: str) -> None:
        script = self._history.scripts[card_id]
        unmet = tuple(other for other in script.created.depends_on if not self.board.card(other).done)
        decision.append(card_id, 1, self._project.id, replace(script.created, unmet=unmet), script.actor)
        self._go_to(decision, self.board.card(card_id), 0)

    def _make_move(self, decision: Decision, planned: tuple[Card, int]) -> None:
        card, place = planned
        if self._next[card.id] != place:
            return
        match self._history.scripts[card.id].moves[place]:
            case End() as end:
                self._end_run(decision, card, end)
            case Act(_, event, actor, gate) if gate in (None, card.step):
                decision.record(card, [event], actor)
            case Leave():
                decision.record(card, [cards.CardReset(), cards.CardStopped()], SERVICE)
        self._go_to(decision, card, place + 1)

    def _end_run(self, decision: Decision, card: Card, end: End) -> None:
        assert card.run
        self._busy.discard(card.id)
        ended = replace(end.ending.ended, run_id=card.run.id)
        ending = replace(
            end.ending,
            ended=ended,
            resets_at=None if end.resets_in_ms is None else decision.now + end.resets_in_ms,
            wait_ms=None if ended.outcome is Outcome.FAILED else end.backoff_ms,
        )
        end_run(decision, card, ending, SERVICE, end.backoff_ms)

    def _withhold(self, decision: Decision, card: Card) -> None:
        """The log does not say how this run would have gone, so it takes no time and no slot."""
        decision.record(card, [cards.CardStopped()], SERVICE)

    def _wake_card(self, decision: Decision, card: Card) -> None:
        if card.retry_at is not None and card.retry_at <= decision.now:
            wake(decision, [card], [])

    def _wake_project(self, decision: Decision, _: None) -> None:
        wake(decision, [], [self._project])

    def _change_project(self, decision: Decision, recorded: Recorded) -> None:
        event: Event = recorded.event
        if isinstance(event, projects.AgentResumed) and event.agent not in self._project.agent_pauses:
            return
        if isinstance(event, projects.ProjectConfigured):
            limits = replace(event.config.limits, **self._limits)
            event = replace(event, config=replace(event.config, limits=limits))
        decision.append(recorded.stream, recorded.version, recorded.stream, event, recorded.actor)
        if isinstance(event, projects.ProjectConfigured):
            for card in self.board.cards.values():
                if card.over_budget:
                    decision.record(card, review_card_budget(card, event.config.budget), recorded.actor)

    def _lift_pause(self, decision: Decision, _: None) -> None:
        """Under tighter limits work is left when the log ends, and a last pause would hold it for ever."""
        if self._project.pause:
            decision.record(self._project, [projects.ProjectResumed()], SERVICE)

    def _share_workers(self, decision: Decision, change: int) -> None:
        self._taken += change

    def _set_service(self, decision: Decision, up: bool) -> None:
        self._up = up
