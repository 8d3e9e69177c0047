"""What every kind of run has at hand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from events.cards import RunEnded
from events.config import ProjectConfig
from events.errors import HelixError
from events.event import Event
from events.tracking import Terms
from events.values import Outcome, Stage
from orchestrator.domain.card import Card, Lane, Run
from orchestrator.domain.pauses import pause_project
from orchestrator.domain.project import Project
from orchestrator.domain.runs import Ending
from orchestrator.git.copying import CannotCopy
from orchestrator.git.disk import discard
from orchestrator.git.places import Place, places_of
from orchestrator.git.repository import Repository
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.jobs.confinement import Confinement, first_sandboxed
from workers.processes.environment import child_environment, without_model_credentials
from workers.processes.sandbox import CannotConfine, Sandbox
from workers.processes.shell import ShellResult, run_shell
from workers.processes.supervision import StopSignal


class Stopped(Exception):
    """The run was told to end."""


class Paused(Stopped):
    """The run cannot go on, through no fault of its card, and has paused the project. It says why."""


class Unfit(Stopped):
    """This host cannot do the run, and another may. It says why."""


@dataclass
class Job:
    """`card` and `project` are as they stood when the run was claimed."""

    engine: Engine
    card: Card
    project: Project
    run: Run
    stop: StopSignal
    host_cannot_confine: Callable[[], bool] = bool
    """Asked when a sandbox has failed. If so, the host takes no more such runs until it is mended."""

    @property
    def config(self) -> ProjectConfig:
        return self.project.config

    @property
    def terms(self) -> Terms | None:
        """Those of the autopilot run that holds the card."""
        return self.project.pilot.terms if self.card.grip and self.project.pilot else None

    @cached_property
    def places(self) -> list[Place]:
        if not self.config.repositories:
            raise HelixError("the project has no repository")
        return places_of(self.config, self.card.branching)

    @property
    def repository(self) -> Repository:
        """The primary one, as `base` is that one's."""
        return self.places[0].repository

    @property
    def base(self) -> str:
        return self.places[0].base

    @property
    def worktrees_root(self) -> Path:
        return self.engine.home.worktree(self.card.id)

    @property
    def verify_root(self) -> Path:
        """One path for each card, so that a checkout left by a crash is replaced, not forgotten."""
        return self.engine.home.verify_tree(self.card.id)

    @cached_property
    def environment(self) -> dict[str, str]:
        stores = confinement.stores if (confinement := self.confinement) else {}
        return child_environment(self.run.id) | stores | {"HELIX_CARD_ID": self.card.id}

    @property
    def confinement(self) -> Confinement | None:
        """None for a `command` agent's card. A landing's batch may gain any agent's card at any time."""
        names = [self.card.built_with or self.card.agent, self.card.agent]
        if self.run.stage is Stage.LAND:
            with self.engine.read() as board:
                waiting = queries.holders(board, self.project.id, Lane.LANDING)
                # `codex` and `claude` need no declaring.
                names += (card.built_with for card in waiting)
            names += (agent.name for agent in self.config.agents)
        elif self.run.stage is not Stage.REVIEW:
            names.insert(0, self.run.agent)
        if not (agent := first_sandboxed(map(self.config.agent, names))):
            return None
        engine, environment = self.engine, child_environment(self.run.id)
        return Confinement(agent, self.project.id, engine.home, engine.settings, self.scratch, environment)

    def checkouts(self, folder: Path) -> list[Path]:
        """Of every repository, given that of one."""
        root = folder.parent if self.places[0].subfolder else folder
        return [place.under(root) for place in self.places]

    def sandbox(self, folder: Path, *more: Path, startup: bool = False) -> Sandbox | None:
        if not (confinement := self.confinement):
            return None
        return confinement.sandbox(self.places, [*self.checkouts(folder), *more], startup=startup)

    @contextmanager
    def pausing(self) -> Iterator[None]:
        """For what only a person can mend, and would fail every card alike."""
        try:
            yield
        except (CannotConfine, CannotCopy) as error:
            if isinstance(error, CannotConfine) and self.host_cannot_confine():
                raise Unfit(error.message) from error
            reason = f"{error.message}. {(error.hint or '').rstrip('.')}, then run `helix resume`"
            self.say(reason)
            confinement = self.confinement if isinstance(error, CannotConfine) else None
            agent = confinement.agent.name if confinement else ""
            runs.change_project(self.engine, self.project.id, lambda now: pause_project(now, reason, agent))
            raise Paused(reason) from error

    @property
    def folder(self) -> Path:
        return self.engine.home.run_dir(self.card.id, self.run.id)

    @property
    def log(self) -> Path:
        return self.engine.home.run_log(self.card.id, self.run.id)

    @property
    def scratch(self) -> Path:
        return self.engine.home.scratch / self.run.id

    def remove_scratch(self) -> None:
        discard(self.scratch)

    def say(self, text: str) -> None:
        """Adds a line of ours to the run's transcript."""
        with self.log.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"[helix] {text}\n")

    def note(self, *events: Event) -> None:
        if not runs.note(self.engine, self.card.id, self.run.id, events):
            raise Stopped

    def shell(
        self,
        name: str,
        command: str,
        folder: Path,
        seconds: float,
        *,
        startup: bool = False,
        variables: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
    ) -> ShellResult:
        """Confined as the card's agent is. `startup` adds the network and the package caches."""
        self.say(f"{name}: {command.strip()}")
        with self.pausing():
            result = run_shell(
                command,
                cwd=folder,
                environment=without_model_credentials({**self.environment, **(variables or {})}),
                log=self.log,
                timeout_seconds=seconds,
                stop=self.stop,
                sandbox=self.sandbox(folder, *writable, startup=startup),
            )
        if result.stopped:
            raise Stopped
        self.say(f"{name} {'passed' if result.ok else result.summary}")
        return result

    def ending(self, outcome: Outcome, detail: str = "", result: Event | None = None) -> Ending:
        return Ending(RunEnded(self.run.id, outcome, detail), result)


class UnloggedJob(Job):
    """Its run is in no log, so its files go with its scratch folder. A subclass says what `note` does."""

    @property
    def folder(self) -> Path:
        return self.scratch

    @property
    def log(self) -> Path:
        return self.scratch / "log.txt"
