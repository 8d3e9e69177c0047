"""What every run of an agent shares: its worktree, its prompt, its launch and its spending."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from events import cards
from events.database import StoreError
from events.in_card import QuestionAsked
from events.values import Outcome, Part, Stage
from orchestrator.domain.naming import branch_name
from orchestrator.domain.runs import Ending
from orchestrator.domain.wording import some_of
from orchestrator.git.places import Place, bases_of, parts_of
from orchestrator.git.shelf import unshelve
from orchestrator.git.sizes import size_of
from orchestrator.git.worktree import Opened, Work, Worktree
from workers.agents.interface import Launch, Report
from workers.agents.launch import run_agent
from workers.jobs import spec_files
from workers.jobs.allowance import RunAllowance
from workers.jobs.attachments import copy_attachments
from workers.jobs.clearing import clear_worktree
from workers.jobs.context import Job, Stopped
from workers.jobs.desk import Desk
from workers.jobs.handover import handover_to
from workers.jobs.launching import launch_for, private_folders
from workers.jobs.startup import StartedUp, scratch_checkout, started_up
from workers.prompts.render import render

SHOWN_PATHS = 5


class Bench(Struct, frozen=True):
    """Checkouts that are set up for an agent, the primary first. Scratch ones have no branch."""

    folders: Sequence[Path]
    branch: str = ""
    has_work: bool = False
    conflicts: tuple[str, ...] = ()
    startup: StartedUp = StartedUp()


class AgentJob(ABC):
    """A stage asks its agent inside `in_worktree` or `in_scratch`, then looks for evidence of success."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.spec_dir = job.engine.home.spec_dir(job.card.id)
        self.desk = Desk(job)
        self._report: Report | None = None
        self._allowance = RunAllowance(job)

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
        """Gives the primary's worktree. Only an implementation may edit those beside it."""
        job, card = self.job, self.job.card
        if card.stale_tree:
            clear_worktree(job.engine, card.id, by_run=True)
        implementing = job.run.stage is Stage.IMPLEMENT
        trees = {place: place.worktree(job.worktrees_root) for place in job.places}
        opened, conflicts = [], list[str]()
        for place, tree in trees.items():
            opened.append(self._open(place, tree))
            # The last run may have died with the service, and set-up is about to write again.
            self._keep_left_out(place, tree)
            if card.repair and implementing:
                conflicts += map(place.file, tree.merge_base_in(place.base))
        spec_files.lay_out(self.spec_dir, card.spec, keep_drafts=job.run.stage is Stage.SPEC)
        install = any(each.fresh for each in opened) or card.repair is not None
        folders, has_work = [tree.path for tree in trees.values()], any(each.has_work for each in opened)
        with self.desk.open(), started_up(job, self.desk, list(trees.values()), install=install) as startup:
            yield trees[job.places[0]], Bench(folders, opened[0].branch, has_work, tuple(conflicts), startup)
        for place, tree in trees.items():
            self._keep_left_out(place, tree)
        if not implementing and not card.work:
            for place in job.places[1:]:
                self.set_aside(place)

    @contextmanager
    def in_scratch(self, *commits: str) -> Iterator[Bench]:
        job = self.job
        spec_files.lay_out(self.spec_dir, job.card.spec, keep_drafts=False)
        with self.desk.open(), scratch_checkout(job, *commits, desk=self.desk):
            yield Bench([place.under(job.verify_root) for place in job.places])

    def launch(self, bench: Bench, prompt: str) -> Launch:
        launch = launch_for(self.job, bench.folders, prompt, bench.startup.variables | self.desk.variables)
        conversation = launch.conversation if self.resumes else None
        return replace(
            launch, conversation=conversation, result_type=self.result_type, on_context=self.desk.show_context
        )

    def ask(self, bench: Bench, template: str, **values: Any) -> Report:
        """Runs the agent to its end, on the prompt that this template gives."""
        job, startup = self.job, bench.startup
        with job.engine.read() as board:
            dependencies = [board.card(card_id) for card_id in job.card.depends_on]
        attachments = copy_attachments(job)
        prompt = render(
            template,
            job.terms.library_root
            if job.terms and job.terms.library_root
            else job.engine.settings.library_root,
            card=job.card,
            project=job.config,
            agent=job.config.agent(job.run.agent),
            stage=job.run.stage,
            base=bases_of(job.places),
            checkouts={place.name: folder for place, folder in zip(job.places, bench.folders, strict=True)},
            attachments=attachments,
            handover=handover_to(job) if bench.branch else None,
            has_work=bench.has_work,
            spec_dir=self.spec_dir,
            conflicts=bench.conflicts,
            startup=startup,
            dependencies=dependencies,
            **values,
        )
        launch = self.launch(bench, prompt)
        # A sandbox can hide only what is there when it starts.
        for folder in private_folders(job.engine.home):
            folder.mkdir(exist_ok=True)
        notices = [cards.NoticePosted(startup.failure)] if startup.failure else []
        if missing := [copy.file.filename for copy in attachments if not copy.present]:
            notices.append(cards.NoticePosted(f"This home lacks the attached {', '.join(missing)}"))
        self._report = run_agent(
            launch,
            job.stop,
            lambda pid: self.note(cards.AgentLaunched(job.run.id, pid, bench.branch), *notices),
            self._allowance,
        )
        return self._report

    def question_in(self, report: Report) -> QuestionAsked | None:
        """An agent that asks and then waits ends by a time limit, and that is no failure."""
        pulse = self.desk.pulse
        if pulse.asked_at is None or report.outcome not in (Outcome.SUCCEEDED, Outcome.FAILED):
            return None
        last_words = report.detail.strip() if report.outcome is Outcome.SUCCEEDED else ""
        status = "" if pulse.status_is_guessed else pulse.status
        # The first line is the one that boards and messages show.
        parts = dict.fromkeys((status, last_words) if "?" in status else (last_words, status))
        text = "\n\n".join(filter(None, parts)) or "It did not word its question: see its transcript"
        return QuestionAsked(text, pulse.asked_at)

    def parked_on(self, question: QuestionAsked) -> Ending:
        """It costs no attempt."""
        return self.job.ending(Outcome.INTERRUPTED, f"It asks: {question.text}", question)

    def unsuccessful(self, report: Report) -> Ending:
        if report.outcome is Outcome.STOPPED:
            raise Stopped
        ended = cards.RunEnded(self.job.run.id, report.outcome, report.detail, report.outage)
        cut_short = report.outcome is Outcome.INTERRUPTED and not report.outage
        return Ending(
            ended, resets_at=report.resets_at, wait_ms=self._allowance.wait_ms if cut_short else None
        )

    def submitted(self, works: Sequence[Work], message: str) -> cards.WorkSubmitted:
        """`works` are in the order of the places, and may stop short of the last."""
        parts, lines, files = [], 0, 0
        for place, work in zip(self.job.places, works, strict=False):
            parts.append(Part(place.name, work.commit, work.base_commit))
            if self.job.card.grip:
                more_lines, more_files = size_of(place.repository, work.base_commit, work.commit)
                lines, files = lines + more_lines, files + more_files
        return cards.WorkSubmitted(works[0].commit, works[0].base_commit, message, lines, files, tuple(parts))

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

    def set_aside(self, place: Place) -> None:
        job = self.job
        if job.card.by_hand:
            return
        tree = place.worktree(job.worktrees_root)
        if ref := tree.set_aside(tree.kept_prefix, place.base, place.start):
            edited = "edited the code. Those edits" if job.run.stage is Stage.SPEC else "edited files. They"
            text = f"The {job.run.stage} run {edited} were set aside as {place.named(ref)}"
            self.note(cards.NoticePosted(text))

    def _open(self, place: Place, tree: Worktree) -> Opened:
        card = self.job.card
        if card.shelved:
            unshelve(tree, place.base)
        if part := parts_of(self.job.places, card.work).get(place):
            return tree.open(place.base, branch_name(card), part.commit, part.parent)
        start = place.repository.tip(place.start) if place.start and tree.site.load() is None else None
        return tree.open(place.base, branch_name(card), start)

    def _keep_left_out(self, place: Place, tree: Worktree) -> None:
        if left_out := tree.keep_left_out(tree.kept_prefix):
            text = (
                f"Left out of the card's commit, as set-up's own files, and kept as "
                f"{place.named(left_out.ref)}: {some_of(left_out.paths, SHOWN_PATHS)}. "
                "They were written after set-up; if they are not work, have git ignore them"
            )
            if text not in self.job.card.notices:
                self.job.say(text)
                self.note(cards.NoticePosted(text))
