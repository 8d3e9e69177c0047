"""A person's stay in a card's worktree. It is set up as a run's is, and what they leave is committed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from events.cards import NoticePosted, WorkSubmitted
from events.config import AgentConfig, Startup
from events.errors import HelixError
from events.event import Event
from events.values import Spec, Stage
from orchestrator.domain.card import SPEC_STEPS, Card, Run, Step
from orchestrator.domain.naming import folder_name
from orchestrator.domain.project import Project
from orchestrator.domain.runs import Ending
from orchestrator.domain.takeover import Left
from orchestrator.git.places import Place
from orchestrator.git.process import GitError
from orchestrator.git.specs import store_spec
from orchestrator.git.worktree import Work
from orchestrator.incard.wire import Reply, Request
from orchestrator.operations.engine import Engine
from orchestrator.operations.in_card import Caller
from workers.agents.placeholders import tidy_worktree
from workers.jobs import spec_files
from workers.jobs.agent_job import AgentJob
from workers.jobs.context import UnloggedJob
from workers.jobs.desk import Desk
from workers.processes.supervision import StopSignal
from workers.takeover.calling import ask
from workers.takeover.conversations import begun_since


class _AttendedJob(UnloggedJob):
    """Its troubles go to the person."""

    @contextmanager
    def pausing(self) -> Iterator[None]:
        yield

    def note(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, NoticePosted):
                self.say(event.text)


class _AttendedDesk(Desk):
    def ask(self, request: Request) -> Reply:
        return ask(Caller(self._job.card.id, self._job.run.id, attended=True), request)


def agent_for(card: Card, project: Project) -> AgentConfig:
    name = card.agent or (card.last_shift.agent if card.last_shift else "")
    return project.config.agent(name) or project.config.agents[0]


class Visit(AgentJob):
    def __init__(self, engine: Engine, card_id: str) -> None:
        with engine.read() as board:
            card = board.card(card_id)
            project = board.project(card.project_id)
        assert card.opened
        self.opening, self.agent = card.opened, agent_for(card, project)
        stage = Stage.SPEC if card.step in SPEC_STEPS else Stage.IMPLEMENT
        run = Run(self.opening.id, stage, card.attempt, self.agent.name, 0, self.opening.at)
        # Merging the base into work that has been repaired already would send it to its gate again.
        card = card if card.step is Step.IMPLEMENT else replace(card, repair=None)
        # What another host did to it is on the shelf here.
        card = replace(card, shelved=card.shelved or card.roamed)
        super().__init__(_AttendedJob(engine, card, project, run, StopSignal()))
        self.desk = _AttendedDesk(self.job)

    @property
    def workspace_folder(self) -> Path | None:
        """The user's own checkout. A clone of ours and a hosted repository are bare."""
        folder = Path(self.job.places[0].url)
        return folder if (folder / ".git").exists() else None

    @property
    def has_worktree(self) -> bool:
        return all((place.under(self.job.worktrees_root) / ".git").exists() for place in self.job.places)

    def skip_set_up(self) -> None:
        job = self.job
        job.project = replace(job.project, config=replace(job.config, startup=Startup()))

    def perform(self) -> Ending:
        raise TypeError("a visit is a person's, and no worker performs it")

    def set_aside(self, place: Place) -> None:
        """Whatever a person edits is meant."""

    def commit(self, message: str) -> list[Work]:
        trees = {place: place.worktree(self.job.worktrees_root) for place in self.job.places}
        for tree in trees.values():
            tidy_worktree(tree.path)
        return [tree.commit(message, place.base) for place, tree in trees.items()]

    def left(self, *, abandoned: bool = False) -> Left:
        """Their processes must have ended."""
        job, card = self.job, self.job.card
        if not self.opening.commits or not card.begun:
            return Left(abandoned=abandoned)
        try:
            works = self.commit(f"By hand: {card.name}")
            folder = job.places[0].under(job.worktrees_root)
            return Left(
                tuple(work.commit for work in works),
                self._work(works),
                self._spec(),
                begun_since(self.opening.at, self.agent, folder, job.environment, card.conversation),
                abandoned=abandoned,
            )
        except (HelixError, OSError) as error:
            hint = f" ({error.hint})" if isinstance(error, HelixError) and error.hint else ""
            problem = f"What was done by hand is not committed, and no file was touched: {error}{hint}"
            return Left(problem=problem, abandoned=abandoned)

    def spec_was_edited(self) -> bool:
        files = (self.spec_dir / name for name in spec_files.NAMES)
        return any(path.is_file() and path.stat().st_mtime * 1000 >= self.opening.at for path in files)

    def tidy_up(self, left: Left) -> None:
        """Once the card is handed back."""
        if left.spec:
            with suppress(OSError):
                spec_files.mark_as_read(self.spec_dir)
        self.job.remove_scratch()

    def _work(self, works: list[Work]) -> WorkSubmitted | None:
        card = self.job.card
        if not any(work.changed for work in works):
            return None
        if card.step is Step.IMPLEMENT and any(work.unresolved for work in works):
            return None
        return self.submitted(works, card.work.message if card.work else card.name)

    def _spec(self) -> Spec | None:
        """One that is not whole stays as a draft, for the next spec run."""
        card = self.job.card
        if card.step > Step.SPEC_GATE or not self.spec_was_edited():
            return None
        try:
            spec = spec_files.read(self.spec_dir)
        except spec_files.NoSpec:
            return None
        # The card is where a spec counts. The branch is a copy.
        with suppress(GitError):
            store_spec(self.job.repository, folder_name(card, "_"), spec, f"Spec: {card.name}")
        return spec
