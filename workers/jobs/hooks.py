"""The repository's own commit hooks, run on a card's work."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from orchestrator.git.commits import clean_message, identity
from orchestrator.git.hook_stage import COMMIT_MSG, commit_hooks, stage
from orchestrator.git.places import Place
from orchestrator.git.worktree import Work
from workers.jobs.context import Job
from workers.processes.shell import ShellResult


def hooks_of(job: Job) -> list[tuple[Place, Path]]:
    return [
        (place, hook)
        for place in job.places
        for hook in commit_hooks(place.repository, place.under(job.worktrees_root)).values()
    ]


def hook_refusal(job: Job, hooks: Sequence[tuple[Place, Path]], message: str) -> str | None:
    """Runs them on the card's worktrees, whose edits are committed already. Gives what a hook objected to.

    What a hook rewrites is committed, so the card's branch may have moved afterwards.
    """
    for place, hook in hooks:
        if (result := _outcome(job, place, hook, message)) and not result.ok:
            return f"The {place.named(f'{hook.name} hook')} {result.summary}\n{result.tail}".strip()
    return None


def _outcome(job: Job, place: Place, hook: Path, message: str) -> ShellResult | None:
    tree = place.worktree(job.worktrees_root)
    work = tree.commit(message, place.base)
    if not work.changed:
        return None
    result = _run(job, place, hook, work, message)
    rewritten = tree.commit(message, place.base)
    # A formatter fails when it has changed a file, and passes the next time.
    if not result.ok and rewritten.commit != work.commit:
        result = _run(job, place, hook, rewritten, message)
        tree.commit(message, place.base)
    return result


def _run(job: Job, place: Place, hook: Path, work: Work, message: str) -> ShellResult:
    tree, git_dir = place.worktree(job.worktrees_root), job.scratch / "hook.git"
    record = tree.site.load()
    assert record
    stage(place.repository, tree.path, record.branch, work, git_dir)
    argv = [str(hook)]
    if hook.name == COMMIT_MSG:
        argv.append(str(git_dir / "COMMIT_EDITMSG"))
        Path(argv[1]).write_text(clean_message(message, job.card.id), "utf-8", errors="replace")
    return job.shell(
        f"{hook.name} hook",
        # The refresh can run the repository's filters, so it is confined too.
        f"git update-index -q --refresh || true\n{shlex.join(argv)}",
        tree.path,
        job.config.verify_timeout_seconds,
        variables=identity(place.repository)
        | {"GIT_DIR": str(git_dir), "GIT_INDEX_FILE": str(git_dir / "index"), "GIT_EDITOR": ":"},
        writable=(git_dir,),
    )
