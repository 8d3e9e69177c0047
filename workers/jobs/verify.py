"""Runs a project's `verify` on one commit of each repository, in checkouts made for the purpose."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from orchestrator.git.side_by_side import scratch_trees
from orchestrator.stacks import usual_check
from workers.jobs.context import Job
from workers.jobs.startup import run_install


class Verified(Struct, frozen=True):
    command: str = ""
    problem: str = ""
    """Empty if it passed."""
    output: str = ""


def usual_checks(folders: Sequence[Path]) -> str:
    """As one script, to be run in the first folder."""
    return "\n".join(
        check if folder == folders[0] else f"cd {shlex.quote(str(folder))}\n{check}"
        for folder in folders
        if (check := usual_check(folder))
    )


def verify(job: Job, *commits: str) -> Verified:
    config = job.config
    if config.verify == "":
        return Verified()
    with scratch_trees(job.places, job.verify_root, commits) as folders:
        folder, command = folders[0], config.verify or usual_checks(folders)
        if not command:
            return Verified()
        if (installed := run_install(job, folder)) and not installed.ok:
            return Verified(command, f"startup.install {installed.summary}", installed.tail)
        result = job.shell("verify", command, folder, config.verify_timeout_seconds)
        return Verified(command) if result.ok else Verified(command, f"verify {result.summary}", result.tail)
