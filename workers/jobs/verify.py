"""Runs a project's `verify` on one commit, in a checkout made for the purpose."""

from msgspec import Struct

from orchestrator.git.worktree import scratch_tree
from orchestrator.stacks import usual_check
from workers.jobs.context import Job
from workers.jobs.startup import run_install


class Verified(Struct, frozen=True):
    command: str = ""
    problem: str = ""
    """Empty if it passed."""
    output: str = ""


def verify(job: Job, commit: str) -> Verified:
    config = job.config
    if config.verify == "":
        return Verified()
    # One path for each card, so that a checkout left by a crash is replaced, not forgotten.
    with scratch_tree(job.repository, job.engine.home.verify_tree(job.card.id), commit) as folder:
        command = config.verify or usual_check(folder)
        if not command:
            return Verified()
        if (installed := run_install(job, folder)) and not installed.ok:
            return Verified(command, f"startup.install {installed.summary}", installed.tail)
        result = job.shell("verify", command, folder, config.verify_timeout_seconds)
        return Verified(command) if result.ok else Verified(command, f"verify {result.summary}", result.tail)
