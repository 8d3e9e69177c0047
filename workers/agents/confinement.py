"""What a sandboxed agent may write, and what it may not read."""

from pathlib import Path

from events.values import Stage
from workers.agents.interface import Launch
from workers.processes.credentials import login_files
from workers.processes.sandbox import granted

_POINTER_BYTES = 4096


def writable(launch: Launch) -> list[Path]:
    specs = [launch.spec_dir] if launch.stage == Stage.SPEC else []
    more = granted(launch.agent.writable, launch.private)
    return [path.resolve() for path in (*launch.checkouts, launch.spool_dir, *specs, *more)]


def read_only(launch: Launch) -> list[Path]:
    """What the agent is given to read."""
    given = [path.resolve() for path in (launch.spec_dir, launch.attachments_dir) if path]
    return [path for path in given if path not in writable(launch)]


def unreadable(launch: Launch) -> list[Path]:
    """Codex shows no read-only folder in a hidden one, so one around the agent's own is hidden by entry."""
    logins = [path for path in login_files(launch.environment) if path.exists()]
    own = [*read_only(launch), *writable(launch)]
    needed = {*own, *(parent for folder in own for parent in folder.parents)}
    paths = {path.resolve() for path in (*launch.private, *logins)}
    paths |= {entry.resolve() for folder in paths & needed for entry in folder.iterdir()}
    paths -= needed
    # A sandbox cannot mount over a path inside a folder that it has already hidden.
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def other_runs(launch: Launch) -> list[Path]:
    """Hidden whole, since runs come and go. Each sandbox still shows the writable spool that is inside."""
    return [launch.scratches.resolve()] if launch.scratches else []


def shared_git_dir(worktree: Path) -> Path | None:
    """The repository behind a linked worktree. The pointer is untrusted, so use this only to forbid."""
    pointer = worktree / ".git"
    if not pointer.is_file():
        return None
    with pointer.open("rb") as file:
        line = file.readline(_POINTER_BYTES).decode(errors="replace").strip()
    own = (worktree / line.removeprefix("gitdir: ").replace("\0", "")).resolve()
    return own.parent.parent if own.parent.name == "worktrees" else None
