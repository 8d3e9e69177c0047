"""A run that writes a card's spec or its code."""

from contextlib import suppress

from msgspec.structs import replace

from events import cards
from events.in_card import QuestionAsked
from events.pulls import UPKEEP
from events.values import Outcome, Stage
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import first_line
from orchestrator.git.places import Place, parts_of
from orchestrator.git.process import GitError
from orchestrator.git.worktree import Work
from workers.agents.interface import Report
from workers.jobs import hooks, spec_files
from workers.jobs.agent_job import AgentJob
from workers.jobs.base_check import check_base
from workers.jobs.verify import verify


class AgentRun(AgentJob):
    _question: QuestionAsked | None = None

    def perform(self) -> Ending:
        job = self.job
        if refusal := check_base(job):
            return job.ending(Outcome.INTERRUPTED, refusal)
        with self.in_worktree() as (_, bench):
            report = self.ask(bench, job.run.stage)
        self._question = self.question_in(report)
        if report.outcome is Outcome.SUCCEEDED and not self._question:
            ending = self._spec(report) if job.run.stage is Stage.SPEC else self._work(report)
            return replace(ending, proposals=tuple(proposed.draft for proposed in report.cards))
        if job.run.stage is Stage.IMPLEMENT:
            # The edits stay in the worktree either way. A commit also shows them in the user's repository.
            for place in job.places:
                with suppress(GitError):
                    self._commit(place, f"Unfinished: {job.card.name}")
        if self._question:
            ending = self.parked_on(self._question)
            return replace(ending, proposals=tuple(proposed.draft for proposed in report.cards))
        return self.unsuccessful(report)

    def after_success(self) -> None:
        """The drafts of a run that ended on a question are still to be read."""
        if not self._question:
            super().after_success()

    def _commit(self, place: Place, message: str) -> Work:
        return place.worktree(self.job.worktrees_root).commit(message, place.base)

    def _commit_all(self, message: str) -> dict[Place, Work]:
        return {place: self._commit(place, message) for place in self.job.places}

    def _spec(self, report: Report) -> Ending:
        job, card = self.job, self.job.card
        try:
            spec = spec_files.read(self.spec_dir)
        except spec_files.NoSpec as missing:
            return self._without_evidence(missing.message, report)
        if not card.work:
            self.set_aside(job.places[0])
        # The service stores that of a run on another host, as it takes the result.
        if not job.run.host and (notices := spec_files.store(job.places[0], card, spec)):
            self.note(*notices)
        return job.ending(Outcome.SUCCEEDED, report.detail, cards.SpecWritten(spec))

    def _work(self, report: Report) -> Ending:
        job, card = self.job, self.job.card
        earlier = card.work.message if card.work else ""
        # A repair's message describes the repair, whereas the one commit that lands is the whole card.
        message = (earlier if card.repair else "") or report.commit_message or earlier or card.name
        works = self._commit_all(report.commit_message or message)
        if unresolved := [place.file(path) for place, work in works.items() for path in work.unresolved]:
            return job.ending(Outcome.FAILED, f"Conflict markers remain in {', '.join(unresolved)}")
        # A comment may ask for nothing, and a conflict may be settled wholly in the branch's favour.
        if not any(work.changed for work in works.values()) and card.type != UPKEEP:
            return self._without_evidence("The agent ended without changing any file", report)
        if found := hooks.hooks_of(job):
            if refusal := hooks.hook_refusal(job, found, message):
                return job.ending(Outcome.FAILED, refusal)
            # A hook may have rewritten files, and committed them.
            works = self._commit_all(message)
        if failure := self._verify(list(works.values())):
            return job.ending(Outcome.FAILED, failure)
        before = [part.commit for part in parts_of(job.places, card.work).values()]
        if before == [work.commit for work in works.values()]:
            self.note(cards.NoticePosted("The agent's last run left the work exactly as it was"))
        return job.ending(Outcome.SUCCEEDED, report.detail, self.submitted(list(works.values()), message))

    def _verify(self, works: list[Work]) -> str | None:
        """Gives the failure, if it is the card's own."""
        job = self.job
        result = verify(job, *(work.commit for work in works))
        if not result.problem:
            return None
        job.say("Verifying what the card was cut from, to see whose fault that is")
        if not verify(job, *(work.base_commit for work in works)).problem:
            return f"On the card's work, {result.problem}\n{result.output}".strip()
        text = (
            f"{result.problem}, but the base was already red at {works[0].base_commit[:12]}. "
            "That costs no attempt, and the work lands only once it passes"
        )
        self.note(cards.NoticePosted(text))
        return None

    def _without_evidence(self, problem: str, report: Report) -> Ending:
        words = report.detail.strip()
        if not words:
            return self.job.ending(Outcome.FAILED, problem)
        last = first_line(words.rpartition("\n")[2])
        return self.job.ending(
            Outcome.FAILED, f"{problem}. It said: {last}" + (f"\n{words}" if words != last else "")
        )
