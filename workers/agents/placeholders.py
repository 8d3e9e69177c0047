"""The files that claude's sandbox mounts over while a command runs, and leaves behind when it is killed."""

import stat
from contextlib import suppress
from pathlib import Path

_IN_WORKTREE = (
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
)


def tidy_worktree(worktree: Path) -> None:
    """Removes only empty read-only files. Git checks out none such, so a tracked file is never one."""
    settings = worktree / ".claude"
    candidates = [worktree / name for name in _IN_WORKTREE]
    own_folder = settings.is_dir() and not settings.is_symlink()
    if own_folder:
        with suppress(OSError):
            candidates += settings.iterdir()
    for path in candidates:
        with suppress(OSError):
            found = path.lstat()
            if found.st_mode == stat.S_IFREG | 0o444 and found.st_size == 0:
                path.unlink()
    if own_folder:
        with suppress(OSError):
            (settings / ".cc-writes").rmdir()
        with suppress(OSError):
            settings.rmdir()
