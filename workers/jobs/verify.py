"""Runs a project's `verify` on one commit of each repository, in checkouts made for the purpose."""

import shlex
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from events.cards import VerifyFlaked
from events.database import StoreError
from orchestrator.git.side_by_side import scratch_trees
from orchestrator.stacks import usual_check
from workers.jobs.context import Job
from workers.jobs.startup import run_install

REMEMBERED = 2000


class Verified(Struct, frozen=True):
    command: str = ""
    problem: str = ""
    """Empty if it passed."""
    output: str = ""
    flaked: VerifyFlaked | None = None


# Forgetting these, as a restart does, costs only another run of the check.
_results: dict[tuple[str | None, ...], Verified] = {}
_guard = threading.Lock()


def usual_checks(folders: Sequence[Path]) -> str:
    """As one script, to be run in the first folder."""
    return "\n".join(
        check if folder == folders[0] else f"cd {shlex.quote(str(folder))}\n{check}"
        for folder in folders
        if (check := usual_check(folder))
    )


def verify(job: Job, *commits: str) -> Verified:
    """A repository that is given no commit stands at the tip of its base. Only a pass is taken on trust."""
    if job.config.verify == "":
        return Verified()
    commits = _pinned(job, commits)
    key = _key(job, commits)
    if (known := _results.get(key)) and not known.problem:
        if known.command:
            job.say("verify has passed on these very files, so it is not run again")
        return known
    result = first = _run(job, commits)
    if first.problem:
        job.say("It gets one rerun, in a fresh checkout")
        result = _run(job, commits)
    with _guard:
        _results[key] = replace(result, output="")
        if len(_results) > REMEMBERED:
            del _results[next(iter(_results))]
    if first.problem and not result.problem:
        flaked = VerifyFlaked(first.problem, first.output)
        # A busy database is no reason to drop a paid run.
        with suppress(StoreError):
            job.note(flaked)
        return replace(result, flaked=flaked)
    return result


def failed_before(job: Job, *commits: str) -> bool:
    """A hint and no verdict, since the cause may have lain outside the files."""
    known = job.config.verify != "" and _results.get(_key(job, _pinned(job, commits)))
    return bool(known and known.problem)


def _pinned(job: Job, commits: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        commit or place.repository.tip(place.base) for place, commit in zip_longest(job.places, commits)
    )


def _key(job: Job, commits: Sequence[str]) -> tuple[str | None, ...]:
    trees = (place.repository.tree_of(commit) for place, commit in zip(job.places, commits, strict=True))
    return (job.project.id, job.config.verify, job.config.startup.install, *trees)


def _run(job: Job, commits: Sequence[str]) -> Verified:
    config = job.config
    with scratch_trees(job.places, job.verify_root, commits) as folders:
        folder, command = folders[0], config.verify or usual_checks(folders)
        if not command:
            return Verified()
        if (installed := run_install(job, folder)) and not installed.ok:
            return Verified(command, f"startup.install {installed.summary}", installed.tail)
        result = job.shell("verify", command, folder, config.verify_timeout_seconds)
        return Verified(command) if result.ok else Verified(command, f"verify {result.summary}", result.tail)
