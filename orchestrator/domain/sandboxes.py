"""The Helix board's `--runtime`, which chooses a kind of sandbox. We have one kind."""

from events.errors import HelixError

WORKTREE = "headless-ubuntu"


def check_runtime(runtime: str | None) -> None:
    if runtime and runtime != WORKTREE:
        raise HelixError(
            f'there is no "{runtime}" runtime here: agents run in a git worktree, with no desktop or editor',
            f"use --runtime {WORKTREE} or leave it out, and choose the agent with --agent",
        )
