"""A stage of the autopilot that writes documents, which then land like any other work."""

from typing import Any

import msgspec
from msgspec.structs import replace

from events import cards
from events.values import Outcome
from orchestrator.autopilot.results import DOCUMENTS, DesignResult, DocumentsResult, StageResult
from orchestrator.domain.runs import Ending
from orchestrator.domain.wording import some_of
from orchestrator.git.confining import undo_outside
from orchestrator.git.worktree import Work, Worktree
from workers.agents.interface import Report
from workers.agents.result import validated
from workers.jobs.agent_job import SHOWN_PATHS, Bench
from workers.jobs.base_check import check_base
from workers.jobs.errand import Errand


class DocumentsErrand(Errand):
    def perform(self) -> Ending:
        job = self.job
        if refusal := check_base(job):
            return job.ending(Outcome.INTERRUPTED, refusal)
        with self.in_worktree() as (tree, bench):
            report = self.ask_for_result(bench)
        if report.outcome is not Outcome.SUCCEEDED:
            return self.unsuccessful(report)
        result = validated(report, self.result_type)
        assert isinstance(result, DocumentsResult)
        message = result.commit_message.strip() or f"Write the documents of {job.card.name}"
        work = self._commit_documents(tree, message)
        submitted = self.submitted([work], message) if work.changed else None
        return replace(self.reported(report, result), work=submitted)

    def _commit_documents(self, tree: Worktree, message: str) -> Work:
        """Code that came with documents would land without the review that a build gets."""
        job = self.job
        work = tree.commit(message, job.base)
        strays = undo_outside(tree, work, DOCUMENTS, tree.kept_prefix)
        if strays is None:
            return work
        paths = some_of(strays.paths, SHOWN_PATHS)
        self.note(cards.NoticePosted(f"Edits outside {DOCUMENTS} were set aside as {strays.ref}: {paths}"))
        return tree.commit(message, job.base)


class DesignErrand(DocumentsErrand):
    """With two agents it has three passes: a draft, the other's critique, and the answer to that."""

    @property
    def _role(self) -> str:
        card = self.job.card
        assert card.errand
        if not card.reports:
            return "draft"
        return "critique" if len(card.reports) < len(card.errand.agents) - 1 else "revise"

    @property
    def resumes(self) -> bool:
        return self._role != "critique"

    def perform(self) -> Ending:
        if self._role != "critique":
            return super().perform()
        job = self.job
        draft = job.places[0].worktree(job.worktrees_root).snapshot()
        with self.in_scratch(draft or job.repository.tip(job.base)) as bench:
            report = self.ask_for_result(bench)
        if report.outcome is not Outcome.SUCCEEDED:
            return self.unsuccessful(report)
        return self.reported(report, validated(report, self.result_type))

    def ask_for_result(self, bench: Bench, **values: Any) -> Report:
        earlier = [report.result for report in self.job.card.reports]
        return super().ask_for_result(bench, role=self._role, earlier=earlier, **values)

    def reported(self, report: Report, result: StageResult) -> Ending:
        """Only the last pass's cards are filed, so the draft's stand unless that pass names its own."""
        if self._role == "revise" and not result.cards:
            draft = msgspec.convert(self.job.card.reports[0].result, DesignResult)
            result = replace(result, cards=draft.cards)
        return super().reported(report, result)
