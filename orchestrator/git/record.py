"""What Helix remembers about a card's worktree. It is kept in the repository, so it outlives the folder."""

import json
from pathlib import Path

import msgspec

from orchestrator.git import disk
from orchestrator.git.process import GitError
from orchestrator.git.refs import KEPT


class SetupTraces(msgspec.Struct, frozen=True):
    """What set-up wrote."""

    made: frozenset[str] = frozenset()
    """Untracked files, and with a closing slash the folders that set-up may still write in."""
    changed: dict[str, tuple[str, str]] = {}
    """For each tracked path, its index entry before set-up and after."""
    stamps: dict[str, str] = {}
    """The size and time of each file that it made."""
    copied: frozenset[str] = frozenset()
    """The user's ignored files, which may hold secrets. Unlike the rest they are not kept under a ref."""

    def owns(self, path: str) -> bool:
        if path in self.made or path in self.copied:
            return True
        return any(f"{folder}/" in self.made for folder in folders_above(path))


class BeforeSetup(msgspec.Struct, frozen=True):
    tree: str
    untracked: frozenset[str]


class Filled(msgspec.Struct, frozen=True):
    """A folder's first checkout."""

    commit: str
    at: int
    """In nanoseconds. A file that has not changed since is as git wrote it."""


class Record(msgspec.Struct):
    path: str
    branch: str
    base: str
    origin: str
    """The last commit of the base branch that Helix put in this worktree."""
    checking_out: str | None = None
    """Set while the files and the branch are on their way to this commit, and so are nobody's work."""
    checking_out_from: str | None = None
    filled: Filled | None = None
    set_up: bool = False
    before_setup: BeforeSetup | None = None
    traces: SetupTraces = SetupTraces()
    marked_conflicts: tuple[str, ...] = ()
    unmarked_conflicts: tuple[str, ...] = ()
    """Conflicts that markers cannot show: a binary file, or one that a side deleted."""
    removing: bool = False
    kept: str | None = None


def folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


# The standard library's JSON, since msgspec's cannot carry file names that are not UTF-8.
def load_record(folder: Path) -> Record | None:
    try:
        return msgspec.convert(json.loads((folder / "record.json").read_bytes()), Record)
    except FileNotFoundError:
        return None
    except (ValueError, msgspec.ValidationError) as error:
        raise GitError(
            f"{folder / 'record.json'} is damaged: {error}",
            f"delete it; the card's files will be kept under {KEPT}/ and its worktree made again",
        ) from error


def save_record(folder: Path, record: Record) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    disk.write(folder / "record.json", json.dumps(msgspec.to_builtins(record)).encode(), durable=True)
