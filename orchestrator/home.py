"""Where everything lives under `HELIX_HOME`, and the lock that says who may write there."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from events.errors import HelixError

SOCKET = "helix.sock"
"""Bound and reached by this relative name, since a socket's whole path may hold only about 100 bytes."""

TURNSTILE = "turnstile"
"""A lock that a service takes before the home's. Without it, overlapping commands would keep it out."""


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.database = root / "helix.db"
        self.socket = root / SOCKET
        self.runs = root / "runs"
        self.worktrees = root / "worktrees"
        self.specs = root / "specs"
        self.uploads = root / "uploads"
        self.attachments = root / "attachments"
        self.spares = root / "spares"
        self.scratch = root / "scratch"

    @classmethod
    def from_environment(cls) -> "Home":
        if given := os.environ.get("HELIX_HOME"):
            return cls(Path(given).expanduser().resolve())
        import platformdirs

        return cls(platformdirs.user_data_path("helix-orchestrator"))

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise HelixError(
                f"cannot make the folder {self.root}: {error.strerror}", "set HELIX_HOME to a folder of yours"
            ) from error

    def worktree(self, card_id: str) -> Path:
        return self.worktrees / card_id

    def verify_tree(self, card_id: str) -> Path:
        return self.root / "verify" / card_id

    def attachment(self, attachment_id: str) -> Path:
        return self.attachments / attachment_id

    def hosted(self, repository_id: str) -> Path:
        return self.root / "repositories" / f"{repository_id}.git"

    def clone(self, remote: str) -> Path:
        """It ends in the repository's name, which is then that of its folder in cards' worktrees."""
        import hashlib

        name = remote.rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2]
        digest = hashlib.sha256(os.fsencode(remote)).hexdigest()[:16]
        return self.root / "clones" / digest / f"{name.removesuffix('.git')[:100] or 'repository'}.git"

    def spec_dir(self, card_id: str) -> Path:
        return self.specs / card_id

    def run_dir(self, card_id: str, run_id: str) -> Path:
        return self.runs / card_id / run_id

    def run_log(self, card_id: str, run_id: str) -> Path:
        return self.run_dir(card_id, run_id) / "log.txt"

    def last_alive(self, card_id: str, run_id: str) -> int:
        """When a run last showed life, to the second. The service touches its folder; that is no event."""
        signs = (self.run_dir(card_id, run_id), self.run_log(card_id, run_id))
        return max((int(path.stat().st_mtime * 1000) for path in signs if path.exists()), default=0)

    def locked(
        self, name: str = "home", *, exclusive: bool, seconds: float = 0, give_up: Callable[[], bool] = bool
    ) -> AbstractContextManager[bool]:
        self.create()
        return file_lock(self.root / f"{name}.lock", exclusive=exclusive, seconds=seconds, give_up=give_up)

    def is_claimed(self) -> bool:
        """Whether a service holds the home, or is waiting to."""
        with self.locked(TURNSTILE, exclusive=False) as passed:
            return not passed

    def is_wanted_by_a_service(self) -> bool:
        """Whether a `helix serve` is up or starting. A temporary service does not count."""
        with self.locked("service", exclusive=False) as free:
            return not free

    def pilot_lock(self, pilot_id: str) -> Path:
        return self.root / "autopilot" / f"{pilot_id}.lock"

    def pilot_log(self, pilot_id: str) -> Path:
        return self.pilot_lock(pilot_id).with_suffix(".log")

    def is_flown(self, pilot_id: str) -> bool:
        """Whether the command that began this autopilot run still lives."""
        try:
            with file_lock(self.pilot_lock(pilot_id), exclusive=False, create=False) as free:
                return not free
        except FileNotFoundError:
            return False

    def has_pilots(self) -> bool:
        return any(self.is_flown(path.stem) for path in self.root.glob("autopilot/*.lock"))


@contextmanager
def file_lock(
    path: Path,
    *,
    exclusive: bool,
    create: bool = True,
    seconds: float = 0,
    give_up: Callable[[], bool] = bool,
) -> Iterator[bool]:
    """Gives whether it got the lock within `seconds`. The kernel frees it when its holder dies."""
    deadline = time.monotonic() + seconds
    descriptor = os.open(path, os.O_RDONLY | (os.O_CREAT if create else 0), 0o600)
    try:
        while (
            not (held := _try_lock(descriptor, exclusive)) and time.monotonic() < deadline and not give_up()
        ):
            time.sleep(0.01)
        yield held
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, exclusive: bool) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
