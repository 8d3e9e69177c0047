"""Finds out which projects' cards a host can take."""

import os
import threading
import time
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from events.config import AgentConfig, ProjectConfig, Runtime
from events.errors import HelixError
from orchestrator.domain.project import Project
from orchestrator.domain.room import Offer
from orchestrator.git import wire
from orchestrator.git.copying import files_to_copy
from orchestrator.git.hook_stage import commit_hooks
from orchestrator.git.places import Place, places_of
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.agents.acp.profiles import has_agent
from workers.agents.launch import check_agent
from workers.processes.confining import sandboxed
from workers.processes.environment import child_environment
from workers.processes.sandbox import CannotConfine, Sandbox

EVERY_SECONDS = 15
GOOD_SECONDS = 600
"""How long a check that passed stands. One that failed is tried again in the next pass."""
THREADS = 4
SCRIPTS = {".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl"}


class Survey:
    def __init__(
        self, engine: Engine, publish: Callable[[Offer], None], *, away: bool, only: Collection[str] = ()
    ) -> None:
        self._engine, self._publish, self._away, self._only = engine, publish, away, only
        self._passed: dict[Hashable, float] = {}
        self._doubted: set[AgentConfig] = set()
        self._confining: set[tuple[str, str]] = set()
        """The projects and agents whose runs here have found Helix's own sandbox broken."""
        self._turn = threading.Lock()

    def __call__(self) -> float:
        self.look()
        return EVERY_SECONDS

    def doubt(self, project: Project, agent: str, sandbox: bool = False) -> str:
        """After a run that the host, or its `sandbox`, may have failed. Gives what it lacks for the agent."""
        if sandbox:
            self._confining.add((project.id, agent))
        if config := project.config.agent(agent):
            self._doubted.add(config)
        for subject in (config, Sandbox, *(where.remote for where in project.config.repositories)):
            self._passed.pop(subject, None)
        return self.look().get(project.id, {}).get(agent, "")

    def look(self) -> Offer:
        with self._turn:
            with self._engine.read() as board:
                projects = queries.projects(board)
            needs = {project.id: self._needs(project) for project in projects}
            checks = {
                key: check for agents in needs.values() for n in agents.values() for key, check in n.items()
            }
            now = time.monotonic()
            self._passed = {key: at for key, at in self._passed.items() if now < at + GOOD_SECONDS}
            due = [key for key in checks if key not in self._passed]
            with ThreadPoolExecutor(THREADS, "survey") as threads:
                lacks = dict(zip(due, threads.map(self._check, (checks[key] for key in due)), strict=True))
            self._passed |= {key: now for key in due if not lacks[key]}
            offer = {
                project_id: {
                    name: next(filter(None, map(lacks.get, need)), "") for name, need in agents.items()
                }
                for project_id, agents in needs.items()
            }
            self._publish(offer)
            return offer

    def _check(self, check: Callable[[], str]) -> str:
        """A process cannot exit before its checks have, and each may wait long for a remote."""
        return "it is stopping" if self._engine.live.closing else _lack(check)

    def _needs(self, project: Project) -> dict[str, dict[Hashable, Callable[[], str]]]:
        """For each agent, the checks that must pass, by their subjects."""
        config = project.config
        if self._only and not {project.id, config.name} & {*self._only}:
            return {name: {"excluded": lambda: "its --project leaves it out"} for name in config.agent_names}
        remotes: dict[Hashable, Callable[[], str]] = {
            place.remote: partial(_remote_lack, place)
            for place in places_of(config)
            if place.remote and self._away
        }
        needs = {}
        for name in config.agent_names:
            agent = config.agent(name)
            assert agent
            # An agent that no project declares is not started just to be looked at.
            thorough = agent in config.agents or agent in self._doubted
            needs[name] = remotes | {
                agent if thorough else name: partial(_agent_lack, agent, thorough=thorough)
            }
            if (project.id, name) in self._confining:
                needs[name][Sandbox] = partial(_sandbox_lack, self._engine.home.scratch)
        return needs


def _lack(check: Callable[[], str]) -> str:
    try:
        return check()
    except (HelixError, OSError) as error:
        return str(error)


def _remote_lack(place: Place) -> str:
    wire.probe(place)
    return ""


def _sandbox_lack(scratch: Path) -> str:
    """One with none of a project's settings, since a fault in those is the same on every host."""
    bare = Sandbox(writable=(), read_only=(), hidden=(), scratch=scratch.resolve())
    try:
        with sandboxed(bare, child_environment("survey")):
            return ""
    except CannotConfine as error:
        return f"{error.message}. {error.hint}"


def _agent_lack(agent: AgentConfig, *, thorough: bool) -> str:
    environment = child_environment("survey")
    if not has_agent(agent, environment):
        return f"{agent.command[0] if agent.command else agent.name} is not installed"
    for word in agent.command[1:] if agent.runtime is Runtime.COMMAND else ():
        if (
            os.path.isabs(word)
            and Path(word).suffix in SCRIPTS
            and " " not in word
            and not os.path.exists(word)
        ):
            return f"{word} is missing"
    failures = (found for found in (check_agent(agent, environment) if thorough else ()) if not found.ok)
    return next((f"{found.subject}: {found.detail}" for found in failures), "")


def tie_of(config: ProjectConfig) -> str:
    """What keeps a project's runs on the service: something of its repository that a copy would lack."""
    for place in places_of(config):
        if not place.remote and (tie := _lack(partial(_tie, place, config))):
            return tie
    return ""


def _tie(place: Place, config: ProjectConfig) -> str:
    repository = place.repository
    ties = {
        "commit hooks": commit_hooks(repository, repository.path),
        "`worktree.copy` files": files_to_copy(repository, config.copied),
        "submodules": (repository.path / ".gitmodules").exists(),
        "LFS files": (repository.common_dir / "lfs/objects").exists(),
        "shallow commits": (repository.common_dir / "shallow").exists(),
    }
    return next(
        (f"only the service has the {what} of {place.url}" for what, tied in ties.items() if tied), ""
    )
