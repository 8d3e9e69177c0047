"""A stage of the autopilot that reads and reports, and changes no file."""

import time
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from events import cards
from events.values import Outcome
from orchestrator.autopilot.overview import overview
from orchestrator.autopilot.results import RESULTS, PolishResult, ReviewResult, StageResult
from orchestrator.autopilot.review_scope import ReviewScope, review_scope
from orchestrator.domain.filing import draft_of
from orchestrator.domain.naming import slug_of
from orchestrator.domain.runs import Ending
from workers.agents.interface import Report
from workers.agents.result import validated
from workers.jobs.agent_job import AgentJob, Bench
from workers.jobs.diffs import diffs_of, spans_of


class Errand(AgentJob):
    @property
    def result_type(self) -> type[StageResult]:
        return RESULTS[self.job.run.stage]

    def perform(self) -> Ending:
        job = self.job
        with self.in_worktree() as (_, bench):
            report = self.ask_for_result(bench)
        self.set_aside(job.places[0])
        if report.outcome is not Outcome.SUCCEEDED:
            return self.unsuccessful(report)
        return self.reported(report, validated(report, self.result_type))

    def ask_for_result(self, bench: Bench, **values: Any) -> Report:
        job, errand = self.job, self.job.card.errand
        assert errand
        with job.engine.read() as board:
            tracker = overview(board, job.project, job.card.grip)
        day = time.strftime("%Y-%m-%d", time.localtime(job.card.created_at / 1000))
        slug = slug_of(errand.scope) if errand.scope != "repo" else ""
        return self.ask(
            bench,
            job.run.stage,
            scope=errand.scope,
            options=errand.options,
            tracker=tracker,
            stamp=f"{day}-{slug}" if slug else day,
            **values,
        )

    def reported(self, report: Report, result: StageResult) -> Ending:
        stored = cards.StageReported(msgspec.json.decode(msgspec.json.encode(result)))
        revisions = result.revisions if isinstance(result, PolishResult) else ()
        return replace(
            self.job.ending(Outcome.SUCCEEDED, result.summary or report.detail, stored),
            proposals=tuple(proposed.draft for proposed in result.cards),
            revisions=tuple(proposed.revision for proposed in revisions),
        )


class ReviewErrand(Errand):
    @cached_property
    def _scope(self) -> ReviewScope:
        job, errand = self.job, self.job.card.errand
        assert errand
        with job.engine.read() as board:
            return review_scope(board, job.project, errand.scope, errand.subject)

    def ask_for_result(self, bench: Bench, **values: Any) -> Report:
        places, card = self.job.places, self._scope.card
        spans = [(places[0], span) for span in self._scope.spans if span.old != span.new]
        with self.job.engine.read() as board:
            for each in (card, *map(board.card, card.children)) if card else ():
                spans += [(place, span) for place, span in spans_of(places, each) if place != places[0]]
        diffs = diffs_of(spans)
        return super().ask_for_result(bench, gate="", reviewed=self._scope, diffs=diffs, **values)

    def reported(self, report: Report, result: StageResult) -> Ending:
        assert isinstance(result, ReviewResult)
        ending = super().reported(report, result)
        findings = (found.finding for found in result.findings)
        drafts = (draft_of(finding, self._scope.card) for finding in findings if finding.serious)
        return replace(ending, proposals=(*drafts, *ending.proposals))
