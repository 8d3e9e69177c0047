"""A long log, made by the real rules and scheduler with agents that take no time."""

import itertools
import time
from collections import deque
from pathlib import Path

from events import cards, log
from events.config import AgentConfig, Approvals, Gate, ProjectConfig, RepositoryConfig, Runtime
from events.projects import ProjectConfigured
from events.sqlite import Sqlite
from events.values import Outcome, Spec, Stage, Usage
from orchestrator.domain import commands, pauses, runs
from orchestrator.domain.card import Card
from orchestrator.domain.decision import SERVICE, Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.memory import QueuedBoard
from orchestrator.domain.room import Room
from orchestrator.domain.scheduler import schedule
from orchestrator.operations.engine import Engine, new_id
from orchestrator.operations.naming import find_project

PROJECT = "history"
BACKLOG = 12
CARDS_A_WRITE = 10_000
SENTENCE = "A sentence about the work, of about the length that people write."
_TEXT = f"{SENTENCE} " * 2
_COMMIT = "0123456789abcdef0123456789abcdef01234567"
_RESULTS = {
    Stage.SPEC: cards.SpecWritten(Spec(_TEXT, _TEXT, _TEXT)),
    Stage.IMPLEMENT: cards.WorkSubmitted(_COMMIT, _COMMIT, _TEXT),
    Stage.LAND: cards.CardLanded(_COMMIT, _COMMIT),
}


def write_history(path: Path, repository: Path, events: int) -> int:
    """Ends with the project paused and a dozen cards waiting. Gives the number of cards."""
    board, project_id = QueuedBoard(), new_id("prj")
    decision = Decision(board, now=int(time.time() * 1000) - events, position=0, new_id=new_id)
    config = ProjectConfig(
        PROJECT,
        repositories=(RepositoryConfig(str(repository), "main"),),
        agents=(AgentConfig("command", Runtime.COMMAND, ("true",)),),
        auto_start=True,
        approvals=Approvals(Gate.AUTO, Gate.AUTO),
    )
    decision.append(project_id, 1, project_id, ProjectConfigured(config), "user:bench")
    project, numbers, running = board.project(project_id), itertools.count(1), deque[str]()

    def create() -> None:
        created = commands.create(project, Draft("A card", _TEXT), next(numbers), ())
        decision.append(new_id("spt"), 1, project_id, created, "user:bench")

    database = Sqlite(path, durable=False)
    database.migrate()
    with database.writing() as db:
        for _ in range(BACKLOG):
            create()
        while decision.position < events or running:
            if decision.position < events:
                seen = len(decision.recorded)
                schedule(decision, Room(8, 4))
                running += (
                    r.stream for r in decision.recorded[seen:] if type(r.event) is cards.RunDispatched
                )
            if _run(decision, running.popleft()) is Stage.LAND:
                create()
            if len(decision.recorded) > 10_000:
                log.append(db, decision.recorded)
                decision.recorded.clear()
        decision.record(project, pauses.pause_project(project, "it is a benchmark"), "user:bench")
        log.append(db, decision.recorded)
    database.close()
    return len(board.cards)


def add_backlog(engine: Engine, project_name: str, count: int, *, chain: int = 1) -> int:
    """Each card of a `chain` depends on the one before it. Gives the last card's number."""
    for added in range(0, count, CARDS_A_WRITE):
        with engine.write() as transaction:
            project = find_project(transaction.board, project_name, None)
            first, before = transaction.board.next_number(), list[Card]()
            for number in range(first, first + min(CARDS_A_WRITE, count - added)):
                draft, needed = Draft(f"Card {number}", SENTENCE), before if number % chain else []
                before = [
                    add_card(transaction, project, draft, "user:bench", number=number, dependencies=needed)
                ]
    with engine.read() as board:
        return board.next_number() - 1


def _run(decision: Decision, card_id: str) -> Stage:
    card = decision.board.card(card_id)
    run = card.run
    assert run
    decision.now += 1
    decision.record(card, runs.claim(card, run.id, "agent-1"), SERVICE)
    if run.stage is Stage.LAND:
        decision.record(card, [cards.LandingPrepared(_COMMIT, _COMMIT)], SERVICE)
        ended = cards.RunEnded(run.id, Outcome.SUCCEEDED)
    else:
        decision.record(card, [cards.AgentLaunched(run.id, 4242, "feature/000001-a-card")], SERVICE)
        ended = cards.RunEnded(run.id, Outcome.SUCCEEDED, _TEXT, None, 60_000, Usage(9000, 8000, 400, 0.05))
    runs.end_run(decision, card, runs.Ending(ended, _RESULTS[run.stage]), SERVICE)
    if card.done:
        decision.record(card, [cards.WorktreeCleared()], SERVICE)
    return run.stage
