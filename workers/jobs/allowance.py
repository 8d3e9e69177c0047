"""What a run may still spend, given the log and the project's other live runs.

Like a heartbeat, a live run's spending is no event. Each run posts its own in its folder.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from events.config import Budget, Prices, Runtime
from events.database import StoreError
from events.values import Usage
from orchestrator.domain import budget
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from workers.agents.metering import priced
from workers.jobs.context import Job

POSTED = "spent.json"
SETTLING_MS = 3000
"""Long enough for the other runs to be cut short too, after which the log itself holds the card back."""
NO_BUDGET_SECONDS = 5
"""How often a run with no budget asks a shared database for one. It is most of an idle fleet's load."""
ASSUMED_CLAUDE_PRICES = Prices(input=5, cached=0.5, output=25)
"""Claude tells its cost only as it exits. These let parallel runs share a budget, and are never recorded."""


class RunAllowance:
    """Reads the budget afresh each time, so one that is raised or lowered holds for runs under way."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._posted = Usage()
        self._rests_until = 0.0
        self.wait_ms: int | None = None
        """Set while the overrun rests on spending that the scheduler cannot see yet."""

    def dollars_left(self) -> float | None:
        job = self._job
        with job.engine.read() as board:
            project = board.project(job.project.id)
            return budget.dollars_left(project, job.card, job.engine.clock())

    def overrun(self, spent: Callable[[], Usage]) -> str:
        # A busy database or a full disk is no reason to drop a paid run, and the next look comes soon.
        with suppress(StoreError, OSError):
            return self._overrun(spent)
        return ""

    def _overrun(self, spent: Callable[[], Usage]) -> str:
        job, self.wait_ms = self._job, None
        if time.monotonic() < self._rests_until:
            return ""
        with job.engine.read() as board:
            project = board.project(job.project.id)
            if project.config.budget == Budget():
                if job.engine.database.shared:
                    self._rests_until = time.monotonic() + NO_BUDGET_SECONDS
                return ""
            others = self._of_other_runs(board)
        own, now = spent(), job.engine.clock()
        self._post(own)
        if detail := budget.card_overrun(job.card, project.config.budget, own):
            return f"the card's budget ({detail})"
        if detail := budget.daily_overrun(project, now, own):
            return f"the daily budget ({detail})"
        if others != Usage() and (detail := budget.daily_overrun(project, now, others + self._posted)):
            self.wait_ms = SETTLING_MS
            return f"the daily budget ({detail}, with the other runs under way)"
        return ""

    def _post(self, usage: Usage) -> None:
        agent = self._job.config.agent(self._job.run.agent)
        if agent and agent.runtime is Runtime.CLAUDE:
            usage = priced(usage, ASSUMED_CLAUDE_PRICES)
        if usage != self._posted:
            self._posted = usage
            with suppress(OSError):
                draft = self._job.folder / f"{POSTED}.new"
                draft.write_bytes(msgspec.json.encode(usage))
                draft.replace(self._job.folder / POSTED)

    def _of_other_runs(self, board: SqlBoard) -> Usage:
        """A run leaves these in the transaction that records its spending, so nothing counts twice."""
        job, total = self._job, Usage()
        for card in queries.running_in(board, job.project.id):
            if card.run and card.id != job.card.id:
                with suppress(OSError, msgspec.DecodeError):
                    posted = job.engine.home.run_dir(card.id, card.run.id) / POSTED
                    total += msgspec.json.decode(posted.read_bytes(), type=Usage)
        return total
