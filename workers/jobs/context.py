"""What every kind of run has at hand."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from events.cards import RunEnded
from events.config import ProjectConfig
from events.errors import HelixError
from events.event import Event
from events.tracking import Terms
from events.values import Outcome
from orchestrator.domain.card import Card, Run
from orchestrator.domain.project import Project
from orchestrator.domain.runs import Ending
from orchestrator.git.places import Place, places_of
from orchestrator.git.repository import Repository
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from workers.processes.environment import child_environment, without_model_credentials
from workers.processes.shell import ShellResult, run_shell
from workers.processes.supervision import StopSignal


class Stopped(Exception):
    """The run was told to end."""


@dataclass
class Job:
    """`card` and `project` are as they stood when the run was claimed."""

    engine: Engine
    card: Card
    project: Project
    run: Run
    stop: StopSignal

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
        return child_environment(self.run.id) | {"HELIX_CARD_ID": self.card.id}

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
        shutil.rmtree(self.scratch, ignore_errors=True)

    def say(self, text: str) -> None:
        """Adds a line of ours to the run's transcript."""
        with self.log.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"[helix] {text}\n")

    def note(self, *events: Event) -> None:
        if not runs.note(self.engine, self.card.id, self.run.id, events):
            raise Stopped

    def shell(self, name: str, command: str, folder: Path, seconds: float) -> ShellResult:
        self.say(f"{name}: {command.strip()}")
        environment = without_model_credentials(self.environment)
        result = run_shell(
            command,
            cwd=folder,
            environment=environment,
            log=self.log,
            timeout_seconds=seconds,
            stop=self.stop,
        )
        if result.stopped:
            raise Stopped
        self.say(f"{name} {'passed' if result.ok else result.summary}")
        return result

    def ending(self, outcome: Outcome, detail: str = "", result: Event | None = None) -> Ending:
        return Ending(RunEnded(self.run.id, outcome, detail), result)
