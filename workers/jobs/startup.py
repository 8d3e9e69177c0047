"""A project's `startup`: the install, which ends before the agent starts, and the script beside it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct

from events.errors import HelixError
from orchestrator.git.side_by_side import scratch_trees
from orchestrator.git.worktree import Worktree
from workers.jobs.context import Job, Stopped
from workers.processes.environment import without_model_credentials
from workers.processes.shell import ShellResult, background_shell, free_port


class StartedUp(Struct, frozen=True):
    port: int | None = None
    failure: str = ""

    @property
    def variables(self) -> dict[str, str]:
        return {"HELIX_PORT": str(self.port)} if self.port else {}


def run_install(job: Job, folder: Path) -> ShellResult | None:
    command = job.config.startup.install
    return (
        job.shell("startup.install", command, folder, job.engine.settings.install_timeout)
        if command
        else None
    )


def _install(job: Job, folder: Path) -> None:
    if (installed := run_install(job, folder)) and not installed.ok:
        raise HelixError(f"startup.install {installed.summary}\n{installed.tail}")


@contextmanager
def scratch_checkout(job: Job, *commits: str) -> Iterator[Path]:
    """For an agent whose edits are to go nowhere. The path is one that the `rescue` chore clears."""
    with scratch_trees(job.places, job.verify_root, commits) as (folder, *_):
        _install(job, folder)
        yield folder


@contextmanager
def started_up(job: Job, trees: Sequence[Worktree], *, install: bool) -> Iterator[StartedUp]:
    """What these commands write is noted, so that it stays out of the agent's diff."""
    startup = job.config.startup
    if not startup.script and not (install and startup.install):
        for tree in trees:
            tree.mark_set_up(ran=False)
        yield StartedUp()
        return
    for tree in trees:
        tree.before_setup()
    if install:
        _install(job, trees[0].path)
    with ExitStack() as stack:
        started = stack.enter_context(_script(job, trees[0].path)) if startup.script else StartedUp()
        for tree in trees:
            tree.mark_set_up(goes_on=bool(startup.script))
        yield started


@contextmanager
def _script(job: Job, folder: Path) -> Iterator[StartedUp]:
    startup, started = job.config.startup, StartedUp(free_port())
    job.say(f"startup.script, with HELIX_PORT={started.port}")
    with background_shell(
        startup.script,
        cwd=folder,
        environment=without_model_credentials(job.environment) | started.variables,
        log=job.log,
        wait_seconds=startup.wait_seconds,
        stop=job.stop,
    ) as result:
        if job.stop.is_set():
            raise Stopped
        if result and not result.ok:
            started = StartedUp(
                started.port, f"startup.script {result.summary}\n{result.tail[-2000:]}".strip()
            )
        yield started
