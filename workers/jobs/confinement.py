"""How a project's commands are confined, given the agent whose code they run."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from events.config import AgentConfig, Runtime
from events.sqlite import files_of
from orchestrator.git.places import Place
from orchestrator.home import Home
from orchestrator.incard.install import bin_folder
from orchestrator.settings import Settings
from workers.jobs.caches import DISPOSABLE, STORES, cache_variables, make_caches
from workers.processes.credentials import forge_login_files, login_files, postgres_login_files, user_home
from workers.processes.sandbox import CannotConfine, Sandbox, granted

# Each of these starts a process outside the sandbox for whoever asks.
_LAUNCHERS = ("/run/dbus", "/run/systemd/private", "/run/docker.sock", "/run/containerd", "/run/podman")
_OFFLINE = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true"}


def database_files(home: Home, settings: Settings) -> list[Path]:
    """The log's own, or those that open it."""
    if settings.postgres_url:
        return postgres_login_files(settings.postgres_url, os.environ)
    return files_of(settings.database_path or home.database)


def first_sandboxed(agents: Iterable[AgentConfig | None]) -> AgentConfig | None:
    confined = (agent for agent in agents if agent and agent.sandbox and agent.runtime is not Runtime.COMMAND)
    return next(confined, None)


@dataclass(frozen=True)
class Confinement:
    agent: AgentConfig
    project_id: str
    home: Home
    settings: Settings
    scratch: Path
    environment: Mapping[str, str]

    @property
    def stores(self) -> dict[str, str]:
        return cache_variables(self._caches, STORES)

    def make_writable(self) -> list[Path]:
        """A sandbox can open only a folder that is there."""
        folders = granted(self.agent.writable, self._private)
        for folder in folders:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise CannotConfine(
                    f"`agent.writable` names {folder}, which cannot be made a folder: {error.strerror}",
                    "Correct the project file, and apply it",
                ) from error
        return folders

    def sandbox(self, places: Sequence[Place], folders: Sequence[Path], *, startup: bool = False) -> Sandbox:
        """`folders` are the checkouts, and whatever else this one command may write in."""
        environment, network = self.environment, startup or self.agent.network
        caches = make_caches(self._caches, environment)
        own = [folder.parent.resolve() / folder.name for folder in folders]
        pointers = [path for folder in own if (path := folder / ".git").is_file() and not path.is_symlink()]
        repositories = [place.repository.common_dir for place in places]
        hidden = [*self._private, *login_files(environment), *forge_login_files(environment)]
        hidden += map(Path, (*_LAUNCHERS, f"/run/user/{os.getuid()}"))
        board = [path.resolve() for path in [bin_folder(self.home)] if startup and path.is_dir()]
        users_cache = Path(environment.get("XDG_CACHE_HOME") or user_home(environment) / ".cache")
        # The hooks that the user has installed stay within reach, for reading.
        hooks = {"PRE_COMMIT_HOME": environment.get("PRE_COMMIT_HOME") or str(users_cache / "pre-commit")}
        return Sandbox(
            # Each cache is a mount of its own, so that none can be swapped for a link.
            writable=(*own, *self.make_writable(), *map(Path, caches.values() if startup else ())),
            read_only=(*pointers, *repositories, self._caches, *board),
            hidden=tuple(Path(os.path.realpath(path)) for path in hidden),
            scratch=self.scratch.resolve(),
            network=network,
            unix_sockets=self.agent.network,
            variables=caches if startup else self.stores | hooks | ({} if network else _OFFLINE),
            temporary_variables=() if startup else DISPOSABLE,
        )

    @property
    def _caches(self) -> Path:
        return self.home.root.resolve() / "caches" / self.project_id

    @property
    def _private(self) -> list[Path]:
        # What is in the home is hidden with it.
        beside = database_files(self.home, self.settings)
        return [self.home.root, *(path for path in beside if not path.is_relative_to(self.home.root))]
