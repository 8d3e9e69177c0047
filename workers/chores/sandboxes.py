"""Resumes a project that a broken sandbox paused, once that sandbox starts. No agent is paid to find out."""

from contextlib import suppress

from events.errors import HelixError
from events.projects import ProjectResumed
from orchestrator.domain.pauses import FIRST_TRIAL_MS, LONGEST_TRIAL_MS
from orchestrator.domain.project import Project
from orchestrator.git import disk
from orchestrator.git.places import places_of
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.jobs.confinement import Confinement, first_sandboxed
from workers.processes.confining import confined
from workers.processes.environment import child_environment, without_model_credentials

EVERY_SECONDS = 5


class TrySandboxes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._trials: dict[str, tuple[int, int]] = {}
        """For each project: when it was last tried, and how often of late. A relapse waits longer too."""

    def __call__(self) -> float:
        with self._engine.read() as board:
            projects = queries.projects(board)
        for project in projects:
            if project.pause and project.pause.sandbox_of:
                self._try_when_due(project)
        return EVERY_SECONDS

    def _try_when_due(self, project: Project) -> None:
        pause, now = project.pause, self._engine.clock()
        assert pause
        tried_at, trials = self._trials.get(project.id, (0, 0))
        trials = trials if pause.since < tried_at + LONGEST_TRIAL_MS else 0
        last = max(tried_at, pause.since)
        if project.updated_at <= last and now < last + min(FIRST_TRIAL_MS * 2**trials, LONGEST_TRIAL_MS):
            return
        self._trials[project.id] = max(now, project.updated_at), trials + 1
        with suppress(HelixError, OSError):
            self._start_sandbox(project, pause.sandbox_of)
            runs.change_project(
                self._engine, project.id, lambda current: [ProjectResumed()] if current.pause == pause else []
            )

    def _start_sandbox(self, project: Project, name: str) -> None:
        if not (agent := first_sandboxed([project.config.agent(name)])):
            return
        engine, trial = self._engine, self._engine.new_id("run")
        scratch, environment = engine.home.scratch / trial, child_environment(trial)
        confinement = Confinement(agent, project.id, engine.home, engine.settings, scratch, environment)
        try:
            for startup in (False, True):
                sandbox = confinement.sandbox(places_of(project.config), [], startup=startup)
                with confined(":", sandbox, without_model_credentials(environment)):
                    continue
        finally:
            disk.erase(scratch)
