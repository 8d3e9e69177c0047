"""What every run of an agent shares: its worktree, its prompt, its launch and its spending."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from events import cards
from events.database import StoreError
from events.values import Outcome, Stage
from orchestrator.domain.card import Card
from orchestrator.domain.runs import Ending
from orchestrator.git.sizes import size_of
from orchestrator.git.worktree import LeftOut, Work, Worktree
from workers.agents.interface import Launch, Report
from workers.agents.launch import run_agent
from workers.jobs import spec_files
from workers.jobs.clearing import clear_worktree, kept_prefix
from workers.jobs.context import Job, Stopped
from workers.jobs.launching import launch_for
from workers.jobs.startup import StartedUp, scratch_checkout, started_up
from workers.prompts.render import render

SHOWN_PATHS = 5


def slug_of(text: str) -> str:
    slug = re.sub(r"-+", "-", re.sub(r"[^a-z0-9-]", "", text.lower().replace(" ", "-"))).strip("-")
    if len(slug) > 25:
        slug = slug[:25]
        slug = slug[: slug.rfind("-")] if slug.rfind("-") > 10 else slug
    return slug


def folder_name(card: Card, separator: str) -> str:
    """The number and a short slug, as the Helix board names branches and spec folders."""
    return f"{card.number:06}{separator}{slug_of(card.name) or 'card'}"


def some_of(left_out: LeftOut) -> str:
    shown, more = left_out.paths[:SHOWN_PATHS], left_out.paths[SHOWN_PATHS:]
    return ", ".join(shown) + (f" and {len(more):,} more" if more else "")


class Bench(Struct, frozen=True):
    """A checkout that is set up for an agent. A scratch one has no branch."""

    folder: Path
    branch: str = ""
    has_work: bool = False
    conflicts: tuple[str, ...] = ()
    startup: StartedUp = StartedUp()


class AgentJob(ABC):
    """A stage asks its agent inside `in_worktree` or `in_scratch`, then looks for evidence of success."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.spec_dir = job.engine.home.spec_dir(job.card.id)
        self._report: Report | None = None

    @abstractmethod
    def perform(self) -> Ending: ...

    @property
    def result_type(self) -> type | None:
        """What the agent's structured answer must fit, if it is asked for one."""
        return None

    @property
    def resumes(self) -> bool:
        """Whether the run is part of the card's conversation."""
        return True

    def after_success(self) -> None:
        """Called once the run's result is in the log."""
        spec_files.mark_as_read(self.spec_dir)

    @contextmanager
    def in_worktree(self) -> Iterator[tuple[Worktree, Bench]]:
        job, card = self.job, self.job.card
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
            yield tree, Bench(tree.path, opened.branch, opened.has_work, conflicts, startup)
        self._keep_left_out(tree)

    @contextmanager
    def in_scratch(self, commit: str) -> Iterator[Bench]:
        spec_files.lay_out(self.spec_dir, self.job.card.spec, keep_drafts=False)
        with scratch_checkout(self.job, commit) as folder:
            yield Bench(folder)

    def launch(self, bench: Bench, prompt: str) -> Launch:
        launch = launch_for(self.job, bench.folder, prompt, bench.startup.variables)
        conversation = launch.conversation if self.resumes else None
        return replace(launch, conversation=conversation, result_type=self.result_type)

    def ask(self, bench: Bench, template: str, **values: Any) -> Report:
        """Runs the agent to its end, on the prompt that this template gives."""
        job, startup = self.job, bench.startup
        with job.engine.read() as board:
            dependencies = [board.card(card_id) for card_id in job.card.depends_on]
        prompt = render(
            template,
            job.terms.library_root
            if job.terms and job.terms.library_root
            else job.engine.settings.library_root,
            card=job.card,
            project=job.config,
            agent=job.config.agent(job.run.agent),
            has_work=bench.has_work,
            spec_dir=self.spec_dir,
            conflicts=bench.conflicts,
            startup=startup,
            dependencies=dependencies,
            **values,
        )
        launch = self.launch(bench, prompt)
        launch.spool_dir.mkdir(parents=True, exist_ok=True)
        notices = [cards.NoticePosted(startup.failure)] if startup.failure else []
        self._report = run_agent(
            launch,
            job.stop,
            lambda pid: self.note(cards.AgentLaunched(job.run.id, pid, bench.branch), *notices),
        )
        return self._report

    def unsuccessful(self, report: Report) -> Ending:
        if report.outcome is Outcome.STOPPED:
            raise Stopped
        ended = cards.RunEnded(self.job.run.id, report.outcome, report.detail, report.outage)
        return Ending(ended, resets_at=report.resets_at)

    def submitted(self, work: Work, message: str) -> cards.WorkSubmitted:
        lines = files = 0
        if self.job.card.grip:
            lines, files = size_of(self.job.repository, work.base_commit, work.commit)
        return cards.WorkSubmitted(work.commit, work.base_commit, message, lines, files)

    def with_spending(self, ending: Ending) -> Ending:
        """However the run ended, what its agent spent is recorded."""
        report = self._report
        if report is None:
            return ending
        conversation = report.conversation if self.resumes else None
        ended = replace(ending.ended, agent_ms=report.agent_ms, usage=report.usage, conversation=conversation)
        return replace(ending, ended=ended)

    def note(self, *events: cards.AgentLaunched | cards.NoticePosted) -> None:
        """A stop comes by the run's signal, and a busy database is no reason to drop a paid run."""
        with suppress(Stopped, StoreError):
            self.job.note(*events)

    def _keep_left_out(self, tree: Worktree) -> None:
        if left_out := tree.keep_left_out(kept_prefix(self.job.card.id)):
            text = (
                f"Left out of the card's commit, as set-up's own files, and kept as {left_out.ref}: "
                f"{some_of(left_out)}. They were written after set-up; "
                "if they are not work, have git ignore them"
            )
            if text not in self.job.card.notices:
                self.job.say(text)
                self.note(cards.NoticePosted(text))
