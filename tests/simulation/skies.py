"""An autopilot that is begun, killed and resumed at random, beside people and a service, on the real log."""

import itertools
import random
from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from events import autopilot
from events import cards as facts
from events.config import Approvals, Budget, Gate, Limits, ProjectConfig, RepositoryConfig
from events.errors import HelixError
from events.tracking import Finding, NextAction, Origin, Severity, Terms, Tracking
from events.values import Outage, Outcome, Priority, Stage, Status, Usage
from orchestrator.domain import commands
from orchestrator.domain.autopilot import lifetime, patience
from orchestrator.domain.card import Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card, supersede
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.home import Home
from orchestrator.operations import configuring, runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.settings import Settings
from tests.simulation.riding import with_riders
from tests.simulation.world import AGENTS, RESULTS

PERSON = "user:tester"
MOST_IDS_A_TRANSACTION = 200
WEIGHTS = {"finish": 30, "triage": 6, "begin": 5, "meddle": 4, "pass_time": 3, "kill": 1.5, "serve": 0.3}


class Skies:
    def __init__(self, folder, seed, database_url=None):
        self.random = random.Random(seed)
        self.now, self.ids, self.ids_taken = 1_800_000_000_000, itertools.count(1), 0
        self.engine = engine = Engine(Home(folder), Settings(database_url=database_url), durable=False)
        engine.clock, engine.new_id, engine.committed = lambda: self.now, self._new_id, self._observe
        self.seen, self.cards, self.live = Counter(), [], {}
        self.held, self.begun, self.let_go, self.counted = set(), set(), set(), set()
        self.terms, self.errands, self.fertile = None, 0, True
        self.failure_rate = self.random.choice([0.05, 0.2, 0.6])
        self.max_cycles = self.random.choice([None, None, 1, 3])
        choose = self.random.choice
        config = ProjectConfig(
            "project",
            repositories=(RepositoryConfig("/repository", "main"),),
            agents=AGENTS,
            auto_start=self.chance(0.6),
            limits=Limits(*(choose([0, 1, 2, 3]) for _ in range(4))),
            approvals=Approvals(*(choose([None, None, *Gate]) for _ in range(2))),
            budget=Budget(card_tokens=choose([None, None, 200]), daily_tokens=choose([None, None, 2000])),
        )
        with engine.write() as transaction:
            self.project_id = configuring.configure(transaction, None, config, PERSON).id
        self.serve()

    def close(self):
        self.engine.close()

    def chance(self, probability):
        return self.random.random() < probability

    def step(self):
        getattr(self, self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])()
        self._check_it_waits_for_something()

    def fly_to_the_end(self):
        """With nobody about and no new ideas, the run must stop. Only an outage may last."""
        self.fertile = False
        self.begin()
        for _ in range(40 * len(self.cards) + 200):
            if self.terms is None:
                return
            self.finish() if self.live else self.pass_time()
            self._check_it_waits_for_something()
        raise AssertionError("the autopilot never stopped")

    def _new_id(self, prefix):
        self.ids_taken += 1
        assert self.ids_taken < MOST_IDS_A_TRANSACTION, "the scheduler's loop does not end"
        return f"{prefix}_{next(self.ids):08}"

    def _check_it_waits_for_something(self):
        if self.terms is None or self.live:
            return
        with self.engine.read() as board:
            project = board.project(self.project_id)
            assert queries.next_wake(board), "the autopilot waits, and nothing will come"
            assert project.pilot.held or patience.awaited(board, project, project.pilot), "it cannot say why"

    def _observe(self, batch):
        self.ids_taken = 0
        for recorded in batch:
            event, card = recorded.event, recorded.stream
            self.seen[type(event).__name__] += 1
            if recorded.actor == PERSON:
                self.let_go.discard(card)
                self.errands = 0
            match event:
                case autopilot.AutopilotStarted(terms=terms, resumes=resumes):
                    self.terms, self.counted = terms, self.counted if resumes else set()
                case autopilot.AutopilotStopped(ending):
                    assert not self.held and event.detail
                    self.terms = None
                    self.seen[ending.value] += 1
                case autopilot.CycleCompleted(done) | autopilot.EpicCompleted(done, True):
                    self.counted.add(done)
                    self.errands = 0
                    assert self.max_cycles is None or len(self.counted) <= self.max_cycles
                case autopilot.ErrandSent():
                    self.errands += 1
                    assert self.errands < 30, "it loops without progress"
                case facts.CardCreated(errand=None):
                    self.cards.append(card)
                case facts.CardTaken():
                    assert self.terms and card not in self.held
                    self.held.add(card)
                    self.let_go.discard(card)
                    assert len(self.held.intersection(self.cards)) <= self.terms.jobs
                case facts.CardReleased():
                    self.held.remove(card)
                    self.let_go |= {card} & self.begun
                case facts.CardReset():
                    self.begun.discard(card)
                case facts.RunDispatched(run_id, stage):
                    assert card not in self.live, "a card has two runs"
                    self.live[card] = run_id
                    self.begun.add(card)
                    self._check_spending(card, stage, recorded.at)
                case facts.RunEnded(run_id):
                    assert self.live.pop(card) == run_id

    def _check_spending(self, card, stage, at):
        assert card in self.held or not self.engine.workers.autopilot_only
        if stage is not Stage.LAND:
            assert card not in self.let_go, "an agent was dispatched for a card that the autopilot let go of"
            assert card not in self.held or at < (self.terms.until_at or at + 1)

    def serve(self):
        self.engine.workers = Room(self.random.randint(1, 5), 2, autopilot_only=self.chance(0.3))
        runs.wake(self.engine)

    def begin(self):
        if self.terms:
            return
        choose = self.random.choice
        terms = Terms(
            agent="first",
            reviewer=choose(["first", "second"]),
            jobs=choose([1, 1, 2, 4]),
            max_cycles=self.max_cycles,
            until_at=choose([None, None, None, self.now + 30_000]),
            review_every=choose([0, 2, 15]),
            review_threshold=choose([0, 100]),
            auto_align=self.chance(0.8),
            approve=self.chance(0.2),
            orphan_ms=choose([0, 7_200_000]),
        )
        with self.engine.write() as transaction:
            project = transaction.board.project(self.project_id)
            lifetime.begin(transaction, project, transaction.new_id("apl"), terms, 1, PERSON)

    def kill(self):
        with self.engine.write() as transaction:
            project = transaction.board.project(self.project_id)
            lifetime.stop(transaction, project, autopilot.Ending.INTERRUPTED, "killed")

    def pass_time(self):
        self.now += self.random.choice([5000, 20_000, 60_000, 3_600_000])
        runs.wake(self.engine)

    def triage(self):
        recent = self.cards[-6:]
        tracking = Tracking(Origin.TRIAGED, self.random.choice(recent) if recent and self.chance(0.3) else "")
        draft = Draft(
            f"Card {len(self.cards)}",
            priority=self.random.choice(list(Priority)),
            type="epic" if self.chance(0.15) else "task",
            just_do_it=self.chance(0.8),
            tracking=tracking if self.chance(0.8) else None,
        )
        after = self.random.sample(recent, min(len(recent), self.random.choice([0, 0, 0, 1])))
        with suppress(HelixError), self.engine.write() as transaction:
            board = transaction.board
            dependencies = [board.card(card) for card in after]
            add_card(transaction, board.project(self.project_id), draft, PERSON, dependencies=dependencies)

    def meddle(self):
        if not self.cards:
            return
        with suppress(HelixError), self.engine.write() as transaction:
            board, choose = transaction.board, self.random.choice
            project = board.project(self.project_id)
            at_gates = [card.id for card in patience.in_review(board, project)]
            card = board.card(choose(choose([at_gates, sorted(self.held)]) or self.cards[-12:]))
            rules = [
                lambda: commands.stop(card),
                lambda: commands.start(card, project),
                lambda: commands.move(card, choose([Status.BACKLOG, Status.DONE, Status.IMPLEMENTATION])),
                lambda: supersede(board, card, board.card(choose(self.cards))) if card.listed else [],
            ]
            if card.step in (Step.SPEC_GATE, Step.WORK_GATE) and self.chance(0.8):
                rules = [lambda: commands.judge(card, card.step, approved=self.chance(0.8), comments="So")]
            transaction.record(card, choose(rules)(), PERSON)

    def finish(self):
        if self.live:
            card_id, run_id = self.random.choice(list(self.live.items()))
            runs.claim(self.engine, card_id, run_id, "worker")
            with self.engine.read() as board:
                card = board.card(card_id)
            runs.finish(self.engine, card_id, with_riders(self.engine, card_id, self._some_ending(card)))

    def _some_ending(self, card):
        stage, choose = card.run.stage, self.random.choice

        def ended(outcome, outage=None):
            return facts.RunEnded(card.run.id, outcome, "detail", outage, 10, Usage(choose([0, 10, 90])))

        if self.chance(self.failure_rate):
            if stage is Stage.LAND:
                refusals = [facts.LandingRejected("conflict", "")] * 4 + [facts.LandingBlocked("a", "b", "c")]
                return Ending(ended(Outcome.REFUSED), choose(refusals))
            if self.chance(0.85):
                return Ending(ended(Outcome.FAILED))
            outage = choose([Outage.RATE_LIMIT, Outage.PROVIDER, Outage.LOGIN])
            resets_at = self.now + 30_000 if outage is Outage.RATE_LIMIT else None
            return Ending(ended(Outcome.INTERRUPTED, outage), resets_at=resets_at)
        success, work = ended(Outcome.SUCCEEDED), replace(RESULTS["implement"], lines=choose([1, 500]))
        if stage.value in RESULTS:
            return Ending(success, work if stage is Stage.IMPLEMENT else RESULTS[stage.value])
        if card.step is not Step.IMPLEMENT:
            findings = [Finding(f"Fault {card.run.id}", "", choose(list(Severity)))] * choose([0, 0, 1])
            return Ending(success, facts.ReviewReported(tuple(findings)))
        ideas = (Draft(f"Idea {card.run.id}"),) if self.fertile and self.chance(0.4) else ()
        action = choose([*NextAction, *[NextAction.BUILD, NextAction.DESIGN, NextAction.POLISH] * 3])
        report = facts.StageReported({"next_action": action.value, "reason": "Because"})
        writes = stage in (Stage.DESIGN, Stage.ALIGN)
        return Ending(success, report, work=work if writes else None, proposals=ideas)
