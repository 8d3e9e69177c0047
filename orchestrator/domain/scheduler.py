"""The pull: after every change, whatever can move now does."""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count

from events import cards, projects
from events.values import Stage
from orchestrator.domain import pauses
from orchestrator.domain.assignment import Tuning, agent_for, needs_a_worker, stage_of, tuning
from orchestrator.domain.autopilot.steering import steer
from orchestrator.domain.budget import review_card_budget, review_daily_budget
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.commands import judge
from orchestrator.domain.decision import SCHEDULER, Decision
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Entry, Queue, queue_of, rank_of
from orchestrator.domain.room import Room
from orchestrator.domain.waits import Cause, blocker


def schedule(decision: Decision, room: Room, short_of_workers: Iterable[str] = ()) -> list[str]:
    """Projects take turns, those that were already short of workers first. Gives those still short.

    Where the room knows what each project holds, the one with the fewest workers goes before those.
    """
    cause = decision.last
    concerned = dict.fromkeys(decision.before)
    for project_id in concerned:
        project = decision.board.project(project_id)
        decision.record(project, review_daily_budget(project, decision.now), SCHEDULER, cause)
    arrivals = count()
    turns = sorted(
        (room.held_by(each), next(arrivals), each) for each in dict.fromkeys([*short_of_workers, *concerned])
    )
    passed_over: list[str] = []
    served: dict[str, int] = {}
    while turns:
        *_, project_id = heappop(turns)
        if project_id not in concerned and not room.may_fit(project_id):
            passed_over.append(project_id)
            continue
        project = decision.board.project(project_id)
        while steer(decision, project):
            pass
        ready = _ready(decision, project)
        # Gates first, since passing one needs no worker and may open a lane.
        fitting = [pair for pair in ready if not needs_a_worker(project, pair[1])]
        if fitting := fitting or [pair for pair in ready if room.host_for(project, *pair) is not None]:
            card, queue = min(fitting, key=lambda pair: (not pair[0].grip, rank_of(pair[0])))
            _advance(decision, project, card, queue, room, decision.last if card.grip else cause)
            if card.run and card.run.stage is not Stage.LAND:
                served[project_id] = decision.position
                room.note_held(project_id)
            heappush(turns, (room.held_by(project_id), next(arrivals), project_id))
        elif any(room.serves(queue) for _, queue in ready):
            passed_over.append(project_id)
    return sorted(passed_over, key=lambda project_id: served.get(project_id, 0))


def _ready(decision: Decision, project: Project) -> list[tuple[Card, Queue]]:
    heads = ((card, queue_of(card)) for card in decision.board.heads(project.id))
    return [(card, queue) for card, queue in heads if queue and not blocker(project, queue)]


def _advance(
    decision: Decision, project: Project, card: Card, queue: Queue, room: Room, cause: int | None
) -> None:
    if not needs_a_worker(project, queue):
        decision.record(card, judge(card, queue.step, approved=True), SCHEDULER, cause)
        return
    stage = stage_of(card)
    if stage is not Stage.LAND and (parked := review_card_budget(card, project.config.budget)):
        decision.record(card, parked, SCHEDULER, cause)
        return
    host = room.host_for(project, card, queue)
    assert host is not None
    room.take(stage, host)
    agent = "" if stage is Stage.LAND else agent_for(project, card, queue)
    run_id = decision.new_id("run")
    waited = _waited(decision, project, card, queue)
    attempt = card.attempt if card.step in STAGES else card.failures + 1
    config = project.config.agent(agent) if agent else None
    tuned = tuning(project.pilot.terms, config, stage) if card.grip and project.pilot and config else Tuning()
    dispatched = cards.RunDispatched(run_id, stage, attempt, agent, waited, *tuned, host=host)
    decision.record(card, [dispatched], SCHEDULER, cause)
    if agent in project.agent_pauses:
        decision.record(project, [projects.TrialStarted(agent, run_id)], SCHEDULER, decision.last)


def _waited(decision: Decision, project: Project, card: Card, queue: Queue) -> dict[str, int]:
    """The card's own waits, and the rest of the time put down to whatever held its queue last."""
    since, waited = card.since, dict(card.waited_ms)
    if queue.entry is Entry.BACKLOG:
        since = max(since, project.auto_start_since)
        waited = {kind: min(ms, since - project.auto_start_since) for kind, ms in waited.items()}
    wait = blocker(decision.before.get(project.id) or project, queue)
    kind = wait.cause if wait else Cause.WORKER
    waited[kind.value] = waited.get(kind, 0) + decision.now - since
    return {kind: ms for kind, ms in waited.items() if ms > 0}


def wake(decision: Decision, due_cards: Iterable[Card], due_projects: Iterable[Project]) -> None:
    """Turns the times that have come into events, so that no reason depends on the clock."""
    for card in due_cards:
        decision.record(card, [cards.RetryDue()], SCHEDULER)
    for project in due_projects:
        decision.concerns(project.id)
        decision.record(project, pauses.when_due(project, decision.now), SCHEDULER)
