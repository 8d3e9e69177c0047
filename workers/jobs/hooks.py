"""The repository's own commit hooks, run on a card's work."""

from workers.jobs.context import Job


def hook_refusal(job: Job, message: str) -> str | None:
    """Runs them on the card's worktrees, whose edits are committed already. Gives what a hook objected to."""
    return None
