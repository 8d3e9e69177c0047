"""A project's `startup`: the install, which ends before the agent starts, and the script beside it."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct

from events.errors import HelixError
from orchestrator.git.copying import copy_into, copy_into_worktree, files_to_copy
from orchestrator.git.side_by_side import scratch_trees
from orchestrator.git.worktree import Worktree
from orchestrator.operations.in_card_reporting import SETUP_FAILED
from orchestrator.stacks import usual_fetch
from workers.jobs.context import Job, Stopped
from workers.jobs.desk import Desk
from workers.processes.environment import without_model_credentials
from workers.processes.shell import ShellResult, background_shell, free_port


class StartedUp(Struct, frozen=True):
    port: int | None = None
    failure: str = ""

    @property
    def variables(self) -> dict[str, str]:
        return {"HELIX_PORT": str(self.port)} if self.port else {}


def usual_fetches(folders: Sequence[Path]) -> str:
    return "\n".join(
        f"cd {shlex.quote(str(folder))}\n{fetch}" for folder in folders if (fetch := usual_fetch(folder))
    )


def run_install(job: Job, folder: Path) -> ShellResult | None:
    """Readies throwaway checkouts for `verify`. Once confined, the usual check can fetch nothing itself."""
    _copy_in(job, folder)
    installed = _run(job, "startup.install", job.config.startup.install, folder)
    if (installed and not installed.ok) or job.config.verify is not None or not job.confinement:
        return installed
    return _run(job, "the usual install", usual_fetches(job.checkouts(folder)), folder) or installed


def _run(job: Job, name: str, command: str, folder: Path, desk: Desk | None = None) -> ShellResult | None:
    if not command:
        return None
    seconds = job.engine.settings.install_timeout
    variables, writable = (desk.variables, [desk.folder]) if desk else ({}, [])
    return job.shell(name, command, folder, seconds, startup=True, variables=variables, writable=writable)


def _copy_in(job: Job, folder: Path) -> None:
    with job.pausing():
        for place, checkout in zip(job.places, job.checkouts(folder), strict=True):
            copy_into(place.repository, checkout, files_to_copy(place.repository, job.config.copied))


def _make_writable(job: Job) -> None:
    if job.confinement:
        with job.pausing():
            job.confinement.make_writable()


def _install(job: Job, folder: Path, desk: Desk | None) -> None:
    installed = _run(job, "startup.install", job.config.startup.install, folder, desk)
    if installed and not installed.ok:
        raise HelixError(f"startup.install {installed.summary}\n{installed.tail}")


@contextmanager
def scratch_checkout(job: Job, *commits: str, desk: Desk | None = None) -> Iterator[Path]:
    """For an agent whose edits are to go nowhere. The path is one that the `rescue` chore clears."""
    with scratch_trees(job.places, job.verify_root, commits) as (folder, *_):
        _make_writable(job)
        _copy_in(job, folder)
        _install(job, folder, desk)
        yield folder


@contextmanager
def started_up(job: Job, desk: Desk, trees: Sequence[Worktree], *, install: bool) -> Iterator[StartedUp]:
    """What these commands write is noted, so that it stays out of the agent's diff."""
    startup = job.config.startup
    _make_writable(job)
    with job.pausing():
        for tree in trees:
            copy_into_worktree(tree, files_to_copy(tree.repository, job.config.copied))
    if not startup.script and not (install and startup.install):
        for tree in trees:
            tree.mark_set_up(ran=False)
        yield StartedUp()
        return
    for tree in trees:
        tree.before_setup()
    if install:
        _install(job, trees[0].path, desk)
    with ExitStack() as stack:
        started = stack.enter_context(_script(job, desk, trees[0].path)) if startup.script else StartedUp()
        for tree in trees:
            tree.mark_set_up(goes_on=bool(startup.script))
        yield started


@contextmanager
def _script(job: Job, desk: Desk, folder: Path) -> Iterator[StartedUp]:
    startup, started = job.config.startup, StartedUp(free_port())
    job.say(f"startup.script, with HELIX_PORT={started.port}")
    with (
        job.pausing(),
        desk.until_set_up() as set_up_or_stopped,
        background_shell(
            startup.script,
            cwd=folder,
            environment=without_model_credentials(job.environment) | started.variables | desk.variables,
            log=job.log,
            wait_seconds=startup.wait_seconds,
            stop=set_up_or_stopped,
            sandbox=job.sandbox(folder, desk.folder, startup=True),
        ) as result,
    ):
        if job.stop.is_set():
            raise Stopped
        if result and not result.ok:
            started = StartedUp(
                started.port, f"startup.script {result.summary}\n{result.tail[-2000:]}".strip()
            )
        elif desk.pulse.setup == "failed":
            started = StartedUp(started.port, SETUP_FAILED)
        yield started
