"""One agent's run on a card: prepare the worktree, launch, and look for evidence of success."""

import re
from contextlib import suppress

from msgspec.structs import replace

from events import cards
from events.database import StoreError
from events.errors import HelixError
from events.values import Outcome, Stage
from orchestrator.domain.card import Card
from orchestrator.domain.drafts import Draft
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import first_line
from orchestrator.git.process import GitError
from orchestrator.git.specs import store_spec
from orchestrator.git.worktree import Worktree
from workers.agents.interface import Launch, Report
from workers.agents.launch import run_agent
from workers.jobs import spec_files
from workers.jobs.base_check import check_base
from workers.jobs.clearing import clear_worktree, kept_prefix
from workers.jobs.context import Job, Stopped
from workers.jobs.startup import started_up
from workers.prompts.render import render

SHOWN_PATHS = 5


def folder_name(card: Card, separator: str) -> str:
    """The number and a short slug, as the Helix board names branches and spec folders."""
    slug = re.sub(r"-+", "-", re.sub(r"[^a-z0-9-]", "", card.name.lower().replace(" ", "-"))).strip("-")
    if len(slug) > 25:
        slug = slug[:25]
        slug = slug[: slug.rfind("-")] if slug.rfind("-") > 10 else slug
    return f"{card.number:06}{separator}{slug or 'card'}"


class AgentRun:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.spec_dir = job.engine.home.spec_dir(job.card.id)
        self._report: Report | None = None

    def perform(self) -> Ending:
        job, card = self.job, self.job.card
        if refusal := check_base(job):
            return job.ending(Outcome.INTERRUPTED, refusal)
        if card.stale_tree:
            clear_worktree(job.engine, card.id, by_run=True)
        tree = Worktree(job.repository, job.engine.home.worktree(card.id))
        earlier = (card.work.commit, card.work.base_commit) if card.work else ()
        opened = tree.open(job.base, f"feature/{folder_name(card, '-')}", *earlier)
        # The last run may have died with the service, and set-up is about to write again.
        self._keep_left_out(tree)
        conflicts = tree.merge_base_in(job.base) if card.repair and job.run.stage is Stage.IMPLEMENT else ()
        spec_files.lay_out(self.spec_dir, card.spec, keep_drafts=job.run.stage is Stage.SPEC)
        with started_up(job, tree, install=opened.fresh or card.repair is not None) as startup:
            prompt = render(
                job.run.stage,
                card=card,
                project=job.config,
                has_work=opened.has_work,
                spec_dir=self.spec_dir,
                conflicts=conflicts,
                startup=startup,
                dependencies=self._dependencies(),
            )
            launched = [cards.NoticePosted(startup.failure)] if startup.failure else []
            report = self._report = run_agent(
                self._launch(tree, prompt, startup.variables),
                job.stop,
                lambda pid: self._note(cards.AgentLaunched(job.run.id, pid, opened.branch), *launched),
            )
        self._keep_left_out(tree)
        if report.outcome is Outcome.SUCCEEDED:
            ending = self._spec(tree, report) if job.run.stage is Stage.SPEC else self._work(tree, report)
            proposals = tuple(Draft(proposed.title, proposed.description) for proposed in report.cards)
            return replace(ending, proposals=proposals)
        if job.run.stage is Stage.IMPLEMENT:
            # The edits stay in the worktree either way. A commit also shows them in the user's repository.
            with suppress(GitError):
                tree.commit(f"Unfinished: {card.name}", job.base)
        if report.outcome is Outcome.STOPPED:
            raise Stopped
        ended = cards.RunEnded(job.run.id, report.outcome, report.detail, report.outage)
        return Ending(ended, resets_at=report.resets_at)

    def with_spending(self, ending: Ending) -> Ending:
        """However the run ended, what its agent spent is recorded."""
        report = self._report
        if report is None:
            return ending
        ended = replace(
            ending.ended, agent_ms=report.agent_ms, usage=report.usage, conversation=report.conversation
        )
        return replace(ending, ended=ended)

    def after_success(self) -> None:
        spec_files.mark_as_read(self.spec_dir)

    def _dependencies(self) -> list[Card]:
        with self.job.engine.read() as board:
            return [board.card(card_id) for card_id in self.job.card.depends_on]

    def _launch(self, tree: Worktree, prompt: str, variables: dict[str, str]) -> Launch:
        job, settings = self.job, self.job.engine.settings
        agent = job.config.agent(job.run.agent)
        if agent is None:
            raise HelixError(f'the project no longer has agent "{job.run.agent}"')
        spool = job.scratch / "spool"
        spool.mkdir(parents=True, exist_ok=True)
        database = job.engine.database.path
        return Launch(
            agent=agent,
            stage=job.run.stage.value,
            card_id=job.card.id,
            card_name=job.card.name,
            run_id=job.run.id,
            attempt=job.run.attempt,
            prompt=prompt,
            conversation=job.card.conversation,
            worktree=tree.path,
            spec_dir=self.spec_dir,
            spool_dir=spool,
            run_dir=job.folder,
            private=(
                job.engine.home.runs,
                *(database.with_name(database.name + end) for end in ("", "-wal", "-shm")),
            ),
            environment=job.environment | variables,
            timeout_seconds=agent.timeout_seconds or settings.agent_timeout,
            silence_seconds=agent.silence_seconds or settings.agent_silence,
        )

    def _note(self, *events: cards.AgentLaunched | cards.NoticePosted) -> None:
        """A stop comes by the run's signal, and a busy database is no reason to drop a paid run."""
        with suppress(Stopped, StoreError):
            self.job.note(*events)

    def _keep_left_out(self, tree: Worktree) -> None:
        if left_out := tree.keep_left_out(kept_prefix(self.job.card.id)):
            shown, more = left_out.paths[:SHOWN_PATHS], left_out.paths[SHOWN_PATHS:]
            text = (
                f"Left out of the card's commit, as set-up's own files, and kept as {left_out.ref}: "
                + ", ".join(shown)
                + (f" and {len(more):,} more" if more else "")
                + ". They were written after set-up; if they are not work, have git ignore them"
            )
            if text not in self.job.card.notices:
                self.job.say(text)
                self._note(cards.NoticePosted(text))

    def _spec(self, tree: Worktree, report: Report) -> Ending:
        job, card = self.job, self.job.card
        try:
            spec = spec_files.read(self.spec_dir)
        except spec_files.NoSpec as missing:
            return self._without_evidence(missing.message, report)
        if not card.work and (ref := tree.set_aside(kept_prefix(card.id), job.base)):
            self._note(
                cards.NoticePosted(f"The spec run edited the code. Those edits were set aside as {ref}")
            )
        try:
            store_spec(job.repository, folder_name(card, "_"), spec, f"Spec: {card.name}")
        except GitError as error:
            self._note(
                cards.NoticePosted(f"The spec is on the card, but not on branch helix-specs: {error.message}")
            )
        return job.ending(Outcome.SUCCEEDED, report.detail, cards.SpecWritten(spec))

    def _work(self, tree: Worktree, report: Report) -> Ending:
        job, card = self.job, self.job.card
        earlier = card.work.message if card.work else ""
        # A repair's message describes the repair, whereas the one commit that lands is the whole card.
        message = (earlier if card.repair else "") or report.commit_message or earlier or card.name
        work = tree.commit(report.commit_message or message, job.base)
        if work.unresolved:
            return job.ending(Outcome.FAILED, f"Conflict markers remain in {', '.join(work.unresolved)}")
        if not work.changed:
            return self._without_evidence("The agent ended without changing any file", report)
        if card.work and card.work.commit == work.commit:
            self._note(cards.NoticePosted("The agent's last run left the work exactly as it was"))
        return job.ending(
            Outcome.SUCCEEDED, report.detail, cards.WorkSubmitted(work.commit, work.base_commit, message)
        )

    def _without_evidence(self, problem: str, report: Report) -> Ending:
        words = report.detail.strip()
        if not words:
            return self.job.ending(Outcome.FAILED, problem)
        last = first_line(words.rpartition("\n")[2])
        return self.job.ending(
            Outcome.FAILED, f"{problem}. It said: {last}" + (f"\n{words}" if words != last else "")
        )
