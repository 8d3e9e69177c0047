"""What systemd and launchd have in common."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from events.errors import HelixError
from orchestrator.git.disk import drafting


class Manager(ABC):
    program: str
    remedy: str
    """For when its program fails."""
    definition: Path
    settings: Path
    """Where a person adds variables, such as an agent's key."""
    restart: str
    logs: str
    advice: str

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def install(self, variables: Mapping[str, str]) -> None:
        """Other variables stay: to drop a HELIX_DATABASE_URL would be to start on an empty board."""

    @abstractmethod
    def doctor(self, output: Path) -> bool:
        """Runs `helix doctor` as the service runs, and gives whether it passed."""

    @abstractmethod
    def uninstall(self) -> None: ...

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except FileNotFoundError:
            hint = "run `helix serve` under the supervisor that this machine has"
            raise HelixError(f"`{self.program}` is not on the PATH", hint) from None

    def run(self, *arguments: str) -> None:
        if (done := self.attempt(*arguments)).returncode:
            said = done.stderr.strip() or f"exit status {done.returncode}"
            raise HelixError(f"`{self.program} {' '.join(arguments)}` failed: {said}", self.remedy)


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and never readable by others: it may hold a database's password."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as file:
        file.write(content)
