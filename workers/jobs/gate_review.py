"""A review of the spec or the work at a card's gate, by an agent that has seen neither before."""

from msgspec.structs import replace

from events import cards
from events.values import Outcome
from orchestrator.autopilot.results import ReviewResult
from orchestrator.domain.card import Step
from orchestrator.domain.runs import Ending
from orchestrator.git.places import parts_of
from workers.agents.result import validated
from workers.jobs.agent_job import AgentJob
from workers.jobs.diffs import diffs_of, spans_of


class GateReview(AgentJob):
    result_type = ReviewResult
    resumes = False

    def perform(self) -> Ending:
        job, card = self.job, self.job.card
        work = card.work if card.step is Step.WORK_GATE else None
        spans = spans_of(job.places, card) if work else []
        parts = parts_of(job.places, work)
        with self.in_scratch(
            *(parts[place].commit if place in parts else "" for place in job.places)
        ) as bench:
            diffs = diffs_of(spans)
            report = self.ask(bench, "review", gate="work" if work else "spec", diffs=diffs)
        if question := self.question_in(report):
            return self.parked_on(question)
        if report.outcome is not Outcome.SUCCEEDED:
            return self.unsuccessful(report)
        result = validated(report, ReviewResult)
        verdict = cards.ReviewReported(tuple(found.finding for found in result.findings), result.summary)
        ending = job.ending(Outcome.SUCCEEDED, result.summary or report.detail, verdict)
        return replace(ending, proposals=tuple(proposed.draft for proposed in result.cards))
