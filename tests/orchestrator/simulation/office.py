"""Seeded people and workers, who make a history through the real write path on a clock of their own.

Each card draws its luck from its own seed, so one seed under other limits is the truth that a simulation of
those limits should find.
"""

import heapq
import random
from contextlib import suppress
from itertools import count

from events import cards, projects
from events.config import Approvals, Gate, Limits, ProjectConfig, RepositoryConfig
from events.errors import HelixError
from events.values import Outage, Outcome, Priority, Spec, Stage, Usage
from orchestrator.domain import commands
from orchestrator.domain.card import Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.home import Home
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.projects import pull
from orchestrator.operations.registry import Call
from orchestrator.settings import Settings

START = 1_800_000_000_000
MINUTE = 60_000
PERSON = "user:zoë"
TEXTS = ("plain", 'a "quote" \\ and\r\nlines', "\ufeff\u2028\x85\x1b[31m", "日本語 🙂", '{"end_of_export":1}')


class Office:
    def __init__(self, folder, seed=0, workers=3):
        self.engine = engine = Engine(Home(folder), Settings(), durable=False)
        self.seed, self.size, self.now = seed, Room(workers, 2), START
        self.agenda, self.serial, self.luck = [], count(), {}
        engine.clock, engine.workers, engine.committed = lambda: self.now, self.size, self._react

    def at(self, minutes, action, *arguments):
        self._after(START + minutes * MINUTE - self.now, action, *arguments)

    def run(self, minutes=10**6):
        while self.agenda and self.agenda[0][0] <= START + minutes * MINUTE:
            self.now, _, action, arguments = heapq.heappop(self.agenda)
            action(*arguments)
        return self

    def project(self, name="shop", arrivals=16, gate=Gate.HUMAN, **limits):
        config = ProjectConfig(
            name,
            repositories=(RepositoryConfig("/nowhere/repo", "main"),),
            auto_start=True,
            limits=Limits(**limits),
            approvals=Approvals(gate, gate),
        )
        project_id, earlier, luck = f"prj_{name}", [], random.Random(f"{self.seed} {name}")
        with self.engine.write() as transaction:
            transaction.append(project_id, 1, project_id, projects.ProjectConfigured(config), PERSON)
        for number in range(arrivals):
            self.at(number * 4 + luck.randrange(4), self._arrive, project_id, f"{name} {number}", earlier)
        return project_id

    def tell(self, project_id, event):
        runs.change_project(self.engine, project_id, lambda _: [event])

    def serve(self, up):
        self.engine.workers = self.size if up else Room()
        pull(Call(self.engine, "service"))

    def _after(self, ms, action, *arguments):
        heapq.heappush(self.agenda, (self.now + ms, next(self.serial), action, arguments))

    def _arrive(self, project_id, name, earlier):
        luck = random.Random(f"{self.seed} {name}")
        draft = Draft(
            name, luck.choice(TEXTS), priority=luck.choice(list(Priority)), just_do_it=luck.random() < 0.4
        )
        with self.engine.write() as transaction:
            board = transaction.board
            needs = [board.card(luck.choice(earlier))] if earlier and luck.random() < 0.25 else []
            number = board.next_number()
            card = add_card(
                transaction, board.project(project_id), draft, PERSON, number=number, dependencies=needs
            )
            self.luck[card.id] = luck
            earlier.append(card.id)

    def _command(self, card_id, rule):
        with self.engine.write() as transaction, suppress(HelixError):
            card = transaction.board.card(card_id)
            transaction.record(card, rule(card, transaction.board.project(card.project_id)), PERSON)

    def _react(self, batch):
        for recorded in batch:
            card_id, luck = recorded.stream, self.luck.get(recorded.stream)
            match recorded.event:
                case cards.RunDispatched(run_id, stage):
                    self._after(0, runs.claim, self.engine, card_id, run_id, "worker")
                    self._work(card_id, run_id, stage, luck)
                case cards.SpecWritten() | cards.WorkSubmitted() as event:
                    gate = Step.SPEC_GATE if isinstance(event, cards.SpecWritten) else Step.WORK_GATE
                    self._judge(card_id, gate, luck)
                case cards.CardFailed() | cards.CardStopped():
                    self._after(luck.randrange(MINUTE, 30 * MINUTE), self._command, card_id, commands.start)
                case cards.RetryScheduled(at):
                    self._after(at - self.now, runs.wake, self.engine)
                case projects.AgentPaused(resets_at=resets_at, trial_at=trial_at):
                    self._after((resets_at or trial_at) - self.now, runs.wake, self.engine)

    def _judge(self, card_id, gate, luck):
        approved, delay = luck.random() < 0.8, luck.randrange(1, 8 * MINUTE)
        with self.engine.read() as board:
            if board.card(card_id).step is not gate:
                return
        self._after(
            delay,
            self._command,
            card_id,
            lambda c, _: commands.judge(c, gate, approved=approved, comments="hm"),
        )

    def _work(self, card_id, run_id, stage, luck):
        ms, fate = luck.randrange(MINUTE, (2 if stage is Stage.LAND else 20) * MINUTE), luck.random()
        outcome, outage, resets_at = Outcome.SUCCEEDED, None, None
        result = {
            Stage.SPEC: cards.SpecWritten(Spec(*luck.sample(TEXTS, 3))),
            Stage.IMPLEMENT: cards.WorkSubmitted("c" * 40, "b" * 40, "Work"),
            Stage.LAND: cards.CardLanded("d" * 40, "b" * 40),
        }[stage]
        if fate < 0.15 and stage is Stage.LAND:
            outcome, result = Outcome.REFUSED, cards.LandingRejected("It conflicts", "")
        elif fate < 0.15:
            outcome, result = Outcome.FAILED, None
        elif fate < 0.19 and stage is not Stage.LAND:
            outcome, result, outage = Outcome.INTERRUPTED, None, Outage.RATE_LIMIT
            resets_at = self.now + ms + 5 * MINUTE
        elif fate < 0.23 and stage is not Stage.LAND:
            self._after(ms - 500, self._command, card_id, lambda card, _: commands.stop(card))
        ended = cards.RunEnded(run_id, outcome, "", outage, ms, Usage(10, 0, 5, luck.random()))
        self._after(ms, runs.finish, self.engine, card_id, Ending(ended, result, resets_at))
