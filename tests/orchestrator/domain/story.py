"""A board in memory that tests tell stories about. Each deed is one decision, followed by the pull."""

import itertools
from contextlib import contextmanager

from msgspec.structs import replace

from events import cards, projects
from events.config import (
    AgentConfig,
    Approvals,
    Budget,
    Gate,
    Limits,
    ProjectConfig,
    RepositoryConfig,
    Runtime,
)
from events.values import Outcome, Spec, Stage, Usage
from orchestrator.domain import commands, runs, scheduler
from orchestrator.domain.decision import Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.memory import QueuedBoard
from orchestrator.domain.room import Room
from orchestrator.domain.status import status_of
from orchestrator.domain.waits import wait_of

AUTO = Approvals(Gate.AUTO, Gate.AUTO)
DEFAULTS = ProjectConfig(
    "",
    repositories=(RepositoryConfig("/repository", "main"),),
    agents=(AgentConfig("first", Runtime.COMMAND), AgentConfig("second", Runtime.COMMAND)),
    budget=Budget(),
)
EVIDENCE = {
    Stage.SPEC: cards.SpecWritten(Spec("r", "d", "t")),
    Stage.IMPLEMENT: cards.WorkSubmitted("work", "base", "message"),
    Stage.LAND: cards.CardLanded("commit", "parent"),
}


class Story:
    def __init__(self, workers=8, limits=None, **settings):
        self.board, self.log, self.now = QueuedBoard(), [], 500_000 * 3_600_000
        self._workers, self._short, self._ids = workers, [], itertools.count(1)
        self.configure(limits=limits, **settings)

    def __getitem__(self, name):
        return self.board.card(name)

    @contextmanager
    def deciding(self):
        decision = Decision(
            self.board, now=self.now, position=len(self.log), new_id=lambda _: f"run_{next(self._ids)}"
        )
        yield decision
        room = Room(self._workers, landings=2)
        for name in self.running():
            room.take(self[name].run.stage)
        self._short = scheduler.schedule(decision, room, self._short)
        for name in self.running():
            decision.record(self[name], runs.claim(self[name], self[name].run.id, "worker"), "service")
        self.log += decision.recorded

    def configure(self, project="p", limits=None, **settings):
        config = replace(DEFAULTS, name=project, limits=Limits(**limits or {}), **settings)
        version = self.board.project(project).version if self.board.has_project(project) else 0
        with self.deciding() as decision:
            decision.append(project, version + 1, project, projects.ProjectConfigured(config), "user")

    def add(self, *names, project="p", start=True, after=(), **draft):
        for name in names:
            owner, number = self.board.project(project), len(self.board.cards) + 1
            created = commands.create(owner, Draft(name, **draft), number, [self[other] for other in after])
            with self.deciding() as decision:
                decision.append(name, 1, project, created, "user")
            if start:
                self.start(name)

    def tell(self, name, rule, *arguments, **options):
        with self.deciding() as decision:
            decision.record(self[name], rule(self[name], *arguments, **options), "user")

    def tell_project(self, rule, *arguments):
        with self.deciding() as decision:
            decision.record(self.board.project("p"), rule(self.board.project("p"), *arguments), "user")

    def start(self, name, **options):
        self.tell(name, commands.start, self.board.project(self[name].project_id), **options)

    def approve(self, name):
        self.tell(name, commands.judge, self[name].step, approved=True)

    def reject(self, name):
        self.tell(name, commands.judge, self[name].step, approved=False, comments="Not so")

    def end(self, name, outcome, result=None, *, resets_at=None, tokens=0, usd=None, **ended):
        ended = cards.RunEnded(self[name].run.id, outcome, "why", usage=Usage(tokens, cost_usd=usd), **ended)
        with self.deciding() as decision:
            runs.end_run(decision, self[name], runs.Ending(ended, result, resets_at), "agent")

    def succeed(self, *names, **ended):
        for name in names:
            self.end(name, Outcome.SUCCEEDED, EVIDENCE[self[name].run.stage], **ended)

    def fail(self, name, times=1):
        """Between failures, it waits the back-off out."""
        for _ in range(times):
            if self[name].retry_at:
                self.wait((self[name].retry_at - self.now) / 1000)
            self.end(name, Outcome.FAILED)

    def refuse_landing(self, name):
        self.end(name, Outcome.REFUSED, cards.LandingRejected("It conflicts", "output"))

    def wait(self, seconds):
        self.now += round(seconds * 1000)
        with self.deciding() as decision:
            due = [card for card in self.board.cards.values() if card.retry_at and card.retry_at <= self.now]
            scheduler.wake(decision, due, self.board.projects.values())

    def running(self):
        return [card.id for card in self.board.cards.values() if card.run]

    def status(self, name):
        return status_of(self[name])

    def reason(self, name):
        wait = wait_of(self[name], self.board.project(self[name].project_id), str)
        return wait and wait.text
