"""People, workers, a queue and a clock, all driven by one seed, around the real write path."""

import itertools
import json
import random
from contextlib import nullcontext
from unittest.mock import patch

import msgspec
from msgspec.structs import replace

from events import cards as facts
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
from events.errors import HelixError
from events.values import Outage, Outcome, Priority, Spec, Status, Usage
from orchestrator.domain.drafts import Draft
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import wait_of
from orchestrator.home import Home
from orchestrator.operations import cards, configuring, projects, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.projections import queries, rebuild, tables
from orchestrator.projections.board import SqlBoard
from orchestrator.settings import Settings
from tests.harness import connect
from tests.simulation.oracle import GATES, HOUR, Oracle
from tests.simulation.riding import with_riders
from workers.chores.requeue import Requeue
from workers.chores.timers import wake_when_due

OPEN_CARDS = 16
AGENTS = tuple(AgentConfig(name, Runtime.COMMAND) for name in ("first", "second"))
RESULTS = {
    "spec": facts.SpecWritten(Spec("r", "d", "t")),
    "implement": facts.WorkSubmitted("work", "base", "message"),
    "land": facts.CardLanded("commit", "parent"),
}
WEIGHTS = {
    "create": 8,
    "start": 9,
    "stop": 2,
    "move": 4,
    "judge": 9,
    "pause": 2,
    "configure": 2,
    "deliver": 26,
    "finish": 24,
    "lose_jobs": 1,
    "double_job": 2,
    "late_result": 2,
    "lose_worker": 1,
    "pass_time": 6,
    "chores": 4,
    "crash": 0.2,
}


class Crash(BaseException):
    pass


class Jobs(list):
    """Stands in for the pool."""

    error = None

    def enqueue(self, card_id, run_id, stage):
        self.append((card_id, run_id))

    def waiting(self):
        return {run_id for _, run_id in self}


class World:
    def __init__(self, folder, seed, database_url=None):
        self.random = random.Random(seed)
        self.home, self.settings = Home(folder), Settings(database_url=database_url)
        self.now, self.ids = 1_800_000_000_000, itertools.count(1)
        self.oracle, self.jobs, self.ended = Oracle(), Jobs(), []
        # Each seed has a temper of its own, so that some go deep into failure and others far ahead.
        self.failure_rate = self.random.choice([0.1, 0.3, 0.8])
        self.weights = [weight * self.random.choice([0.3, 1, 1, 2]) for weight in WEIGHTS.values()]
        self._open()
        self.stored = connect(self.home, database_url)
        self.names = [f"project-{number}" for number in range(self.random.randint(1, 3))]
        for name in self.names:
            self._apply(self._some_config(name))
        self.serve()

    def close(self):
        self.stored.close()
        self.engine.close()

    def step(self):
        (name,) = self.random.choices(list(WEIGHTS), self.weights)
        if not self.serving and self.chance(0.3):
            name = "serve"
        self.dies_after_commit = self.chance(0.003)
        dies_before_commit, before = self.chance(0.003), self.oracle.position
        try:
            with patch.object(SqlBoard, "flush", side_effect=Crash) if dies_before_commit else nullcontext():
                getattr(self, name)()
        except Crash:
            self._observe()
            assert not dies_before_commit or self.oracle.position == before, "half a transaction was stored"
            self.crash()
        self.dies_after_commit = False
        if self.oracle.position != before or name == "serve":
            self.check()

    def chance(self, probability):
        return self.random.random() < probability

    def check(self):
        boards = {
            i: tables.decode_project(s) for i, s in self.stored.execute("SELECT id, state FROM projects")
        }
        causes = {}
        for (state,) in self.stored.execute("SELECT state FROM cards WHERE status != 'done'"):
            card = tables.decode_card(state)
            wait = wait_of(card, boards[card.project_id], str)
            causes[card.id] = wait and wait.cause
        self.oracle.check_at_rest(causes, {i: project.counts for i, project in boards.items()})

    def check_rebuild(self):
        assert rebuild.check(self.engine.database) == (self.oracle.position, None)

    def drain(self):
        """With gates open and holds lifted, but under the same limits, every card must get done."""
        if not self.serving:
            self.serve()
        for name, project in zip(self.names, list(self.oracle.projects.values()), strict=True):
            config = msgspec.convert(project.config, ProjectConfig)
            gates = Approvals(Gate.AUTO, Gate.AUTO)
            self._apply(replace(config, approvals=gates, budget=Budget(), agents=AGENTS, auto_start=True))
            projects.set_paused(self.call, False, name)
        for card in self._open_cards():
            if card.held or card.failed:
                cards.start(self.call, card.id)
        self._observe()
        self.failure_rate = 0
        for _ in range(20 * len(self._open_cards()) + 20):
            self.now += 60_000
            self.chores()
            while self.jobs:
                self.deliver()
            while self.leases:
                self.finish()
            self.check()
            if not self._open_cards():
                return
        raise AssertionError(f"{[card.id for card in self._open_cards()]} never drained")

    # The service

    def _open(self):
        self.engine = engine = Engine(self.home, self.settings, durable=False)
        engine.clock = lambda: self.now
        engine.new_id = lambda prefix: f"{prefix}_{next(self.ids):08}"
        engine.committed = self._committed
        self.call = Call(engine, "user:tester")
        self.serving = self.dies_after_commit = False
        self.leases = {}
        self.oracle.workers = {"agents": 0, "landings": 0}

    def _committed(self, batch):
        if self.dies_after_commit:
            raise Crash
        for recorded in batch:
            if isinstance(event := recorded.event, facts.RunDispatched):
                self.jobs.enqueue(recorded.stream, event.run_id, event.stage)

    def _observe(self):
        """Reads what is new on a connection of its own, and gives the kinds of event found."""
        query = "SELECT position, stream, at, actor, type, data FROM events WHERE position > {} ORDER BY 1"
        rows = self.stored.execute(query.format(self.oracle.position)).fetchall()
        for *envelope, data in rows:
            self.oracle.take(*envelope, json.loads(data))
        return [row[4] for row in rows]

    def crash(self):
        self.oracle.seen["crash"] += 1
        self.engine.close()
        self.ended += [(card_id, run_id) for run_id, card_id in self.leases.items()]
        if self.chance(0.5):
            self.jobs.clear()
        self._open()

    def serve(self):
        self.oracle.workers = {"agents": self.random.randint(1, 5), "landings": self.random.randint(1, 2)}
        self.engine.workers = Room(**self.oracle.workers)
        self.serving, self.requeue = True, Requeue(self.engine, self.jobs, self.leases)
        projects.pull(self.call)
        self._observe()

    def chores(self):
        if not self.serving:
            return
        for card in self.oracle.cards.values():
            if card.run and card.run["claimed"] and card.run["run_id"] not in self.leases:
                runs.finish(
                    self.engine, card.id, Ending(facts.RunEnded(card.run["run_id"], Outcome.INTERRUPTED))
                )
            elif card.blocked and self.chance(0.7):
                runs.unblock(self.engine, card.id)
        self.requeue()
        self._wake()

    def pass_time(self):
        self.now += self.random.choice([1, 900, 5000, 5000, 20_000, 60_000, HOUR, 9 * HOUR, -30_000])
        if self.serving:
            self._wake()

    def _wake(self):
        if wake_when_due(self.engine) == 0:
            assert wake_when_due(self.engine) > 0, "the timers would spin"
        self._observe()
        self.oracle.check_nothing_overdue(self.now)

    # The queue and the workers

    def lose_jobs(self):
        self.jobs.clear()

    def double_job(self):
        if known := [*self.jobs, *self.ended[-5:], *((card, run) for run, card in self.leases.items())]:
            self.jobs.append(self.random.choice(known))

    def deliver(self):
        if not self.serving or not self.jobs:
            return
        card_id, run_id = self.jobs.pop(self.random.randrange(len(self.jobs)))
        due = run_id in self.oracle.runs and not self.oracle.runs[run_id]["claimed"]
        assert bool(runs.claim(self.engine, card_id, run_id, "worker")) == due
        assert self._observe() == ["RunClaimed"] * due
        if due:
            self.leases[run_id] = card_id

    def lose_worker(self):
        if self.leases:
            run_id = self.random.choice(list(self.leases))
            self.ended.append((self.leases.pop(run_id), run_id))

    def finish(self):
        if not self.leases:
            return
        run_id = self.random.choice(list(self.leases))
        card_id = self.leases.pop(run_id)
        self.ended.append((card_id, run_id))
        proposals = [Draft(f"Idea {run_id}")] if self.failure_rate and self.chance(0.02) else []
        ending = replace(self._some_ending(self.oracle.runs[run_id]), proposals=tuple(proposals))
        ending = with_riders(self.engine, card_id, ending)
        if ending.rides:
            assert set(self._observe()) == {"LandingPrepared"}
        runs.finish(self.engine, card_id, ending)
        assert self._observe()[0] == "RunEnded"

    def late_result(self):
        if over := [job for job in self.ended[-8:] if job[1] not in self.oracle.runs]:
            card_id, run_id = self.random.choice(over)
            ended = facts.RunEnded(run_id, Outcome.SUCCEEDED)
            runs.finish(self.engine, card_id, Ending(ended, self.random.choice(list(RESULTS.values()))))
            assert not self._observe(), "a late result counted"

    def _some_ending(self, run):
        landing = run["stage"] == "land"

        def ended(outcome, outage=None):
            usage = Usage(0 if landing else self.random.randrange(100))
            return facts.RunEnded(run["run_id"], outcome, "detail", outage, 10, usage)

        if not self.chance(self.failure_rate):
            return Ending(ended(Outcome.SUCCEEDED), RESULTS[run["stage"]])
        if self.chance(0.1):
            return Ending(ended(Outcome.INTERRUPTED), wait_ms=self.random.choice([None, 10_000]))
        if landing and self.chance(0.8):
            refusals = [facts.LandingRejected("conflict", ""), facts.LandingBlocked("a file", "new", "old")]
            return Ending(ended(Outcome.REFUSED), self.random.choice(refusals))
        if not landing and self.chance(0.15):
            outage = self.random.choice([Outage.RATE_LIMIT, Outage.PROVIDER, Outage.LOGIN])
            resets_at = self.now + self.random.choice([-HOUR, 0, 30_000, HOUR])
            return Ending(
                ended(Outcome.INTERRUPTED, outage),
                resets_at=resets_at if outage is Outage.RATE_LIMIT else None,
            )
        return Ending(ended(Outcome.FAILED))

    # People

    def _command(self, operation, *arguments, allowed, **options):
        """Gives the kinds of event that an acknowledged command left in the log."""
        asking = "SELECT max(position) FROM events" if self.settings.postgres_url else "PRAGMA data_version"
        version = self.stored.execute(asking).fetchone()
        try:
            operation(self.call, *arguments, **options)
        except HelixError as refusal:
            assert not allowed, refusal
            assert self.stored.execute(asking).fetchone() == version, "a refusal wrote"
            self.oracle.seen["refusal"] += 1
            return None
        assert allowed, f"{operation.__name__}{arguments} should have been refused"
        return self._observe()

    def _open_cards(self):
        return [card for card in self.oracle.cards.values() if not card.done]

    def _some_card(self, likely=lambda card: True):
        fitting = list(filter(likely, self._open_cards())) if self.chance(0.85) else []
        if among := fitting or list(self.oracle.cards.values())[-2 * OPEN_CARDS :]:
            return self.random.choice(among)
        return None

    def create(self):
        if len(self._open_cards()) >= OPEN_CARDS:
            return
        project_id, project = self.random.choice(list(self.oracle.projects.items()))
        among = (project.cards if self.chance(0.95) else list(self.oracle.cards.values()))[-6:]
        others = self.random.sample(among, min(len(among), self.random.choice([0, 0, 0, 1, 2])))
        draft = Draft(
            "A card",
            priority=self.random.choice(list(Priority)),
            just_do_it=self.chance(0.4),
            agent=self.random.choice(["", "first", "second"]),
            depends_on=tuple(other.id for other in others),
        )
        known = draft.agent in ("", *(agent["name"] for agent in project.config["agents"]))
        allowed = known and all(other.project is project for other in others)
        kinds = self._command(
            cards.create, draft, project_id, start=self.chance(0.5), now=self.chance(0.2), allowed=allowed
        )
        assert not allowed or kinds[0] == "CardCreated"

    def start(self):
        if card := self._some_card(lambda card: card.held or card.failed or not card.started):
            idle = card.held or card.failed or not card.started
            allowed = not card.done and (idle or card.step not in GATES)
            kinds = self._command(cards.start, card.id, now=self.chance(0.3), allowed=allowed)
            assert not (allowed and idle) or kinds[0] == "CardStarted"

    def stop(self):
        if card := self._some_card(lambda card: card.run or card.retry_at):
            allowed = not (card.done or card.failed or card.step in GATES)
            self._command(cards.stop, card.id, allowed=allowed)
            assert not allowed or card.held

    def move(self):
        if card := self._some_card():
            target = self.random.choice([*Status, Status.BACKLOG, Status.DONE])
            (status,) = self.stored.execute(f"SELECT status FROM cards WHERE id = '{card.id}'").fetchone()
            kinds = self._command(cards.move, card.id, target, allowed=True)
            expected = {Status.BACKLOG: "CardReset", Status.DONE: "CardClosed"}.get(target, "CardMoved")
            assert status == target or kinds[0] == expected

    def judge(self):
        if card := self._some_card(lambda card: card.step in GATES):
            work, approved = (card.step == "work_gate") == self.chance(0.9), self.chance(0.75)
            allowed = not card.done and card.step == ("work_gate" if work else "spec_gate")
            kinds = self._command(cards.judge, card.id, work, approved, "words", allowed=allowed)
            expected = ("Work" if work else "Spec") + ("Approved" if approved else "Rejected")
            assert not allowed or kinds[0] == expected

    def pause(self):
        project_id, project = self.random.choice(list(self.oracle.projects.items()))
        paused = self.chance(0.2)
        self._command(projects.set_paused, paused, project_id, allowed=True)
        assert project.paused == paused
        assert paused or not project.agent_pauses

    def configure(self):
        self._apply(self._some_config(self.random.choice(self.names)))

    def _apply(self, config):
        # `apply` itself would parse YAML and ask git, which is a hundred steps' worth of time.
        with self.engine.write() as transaction:
            existing = next(iter(queries.projects_named(transaction.board, config.name)), None)
            project = configuring.configure(transaction, existing, config, self.call.actor)
        self._observe()
        assert msgspec.convert(self.oracle.projects[project.id].config, ProjectConfig) == config

    def _some_config(self, name):
        choose = self.random.choice
        return ProjectConfig(
            name,
            repositories=(RepositoryConfig("/repository", "main"),),
            agents=choose([AGENTS, AGENTS, AGENTS, AGENTS[::-1], AGENTS[:1]]),
            auto_start=self.chance(0.6),
            limits=Limits(*(choose([0, 1, 1, 2, 3]) for _ in range(4))),
            approvals=Approvals(*(choose([None, Gate.HUMAN, Gate.AUTO, Gate.AUTO]) for _ in range(2))),
            budget=Budget(
                card_tokens=choose([None, None, 100, 400]), daily_tokens=choose([None, None, None, 600])
            ),
        )
