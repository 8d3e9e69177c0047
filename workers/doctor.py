"""`helix doctor`: checks what a night's work needs, and gives each failure's remedy."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import redis

from events import log
from events.config import AgentConfig, ProjectConfig
from events.errors import HelixError
from events.runtimes import BUILT_IN_AGENTS, VENDORS
from orchestrator.cli.output import show
from orchestrator.domain.wording import counted
from orchestrator.git.copying import copy_into, files_to_copy
from orchestrator.git.places import places_of
from orchestrator.git.repository import MINIMUM_GIT, git_version
from orchestrator.git.side_by_side import scratch_trees
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.naming import find_projects
from orchestrator.project_file.unapplied import unapplied
from orchestrator.settings import Settings, load_settings
from workers.agents.acp.profiles import has_agent
from workers.agents.interface import Finding
from workers.agents.launch import check_agent
from workers.jobs.confinement import Confinement, first_sandboxed
from workers.jobs.startup import usual_fetches
from workers.jobs.verify import usual_checks
from workers.pool import connector
from workers.processes.environment import child_environment, without_model_credentials
from workers.processes.sandbox import CannotConfine, Sandbox
from workers.processes.shell import ShellResult, background_shell, free_port, run_shell
from workers.processes.supervision import StopSignal

LOW_DISK_BYTES = 500 * 2**20
SHOWN_LINES = 15


def doctor(project: str) -> int:
    failures = 0
    for finding in _findings(project or None):
        if isinstance(finding, str):
            show(f"note {finding}")
            continue
        failures += not finding.ok
        detail = finding.detail.strip().replace("\n", "\n       ")
        show(f"{'ok  ' if finding.ok else 'FAIL'} {finding.subject}: {detail}")
        if not finding.ok and finding.remedy:
            show(f"     remedy: {finding.remedy}")
    show(f"\n{failures} to mend." if failures else "\nAll is well.")
    return 1 if failures else 0


def _findings(project: str | None) -> Iterator[Finding | str]:
    """A string is a note, which fails nothing."""
    settings, home = load_settings(), Home.from_environment()
    environment = child_environment("doctor")
    yield _git()
    yield _redis(settings)
    try:
        engine = Engine(home, settings)
        with engine.database.writing(alone=False) as db:
            yield Finding("database", True, f"{engine.database.name}, {counted(log.head(db)[0], 'event')}")
    except HelixError as error:
        yield _failed("database", error)
        return
    free = shutil.disk_usage(home.root).free
    yield Finding(
        "disk", free > LOW_DISK_BYTES, f"{free / 2**30:.1f} GiB free", "free some space for worktrees"
    )
    with closing(engine), engine.read() as board:
        projects = {found.id: found.config for found in find_projects(board, project, os.getcwd())}
    configs = list(projects.values())
    reviewers = filter(None, (config.agent(config.approvals.reviewer) for config in configs))
    for agent in dict.fromkeys([*(agent for config in configs for agent in config.agents), *reviewers]):
        yield from check_agent(agent, environment)
    if not configs:
        yield from _any_agent(environment)
    for project_id, config in projects.items():
        yield from _project(project_id, config, home, settings, without_model_credentials(environment))
    yield from unapplied(Path.cwd(), configs, named=bool(project))


def _failed(subject: str, error: HelixError) -> Finding:
    return Finding(subject, False, error.message, error.hint or "")


def _git() -> Finding:
    try:
        version = git_version()
    except HelixError as error:
        return _failed("git", error)
    remedy = f"install git {'.'.join(map(str, MINIMUM_GIT))} or newer"
    return Finding("git", version >= MINIMUM_GIT, ".".join(map(str, version)), remedy)


def _redis(settings: Settings) -> Finding:
    try:
        with connector(settings.redis_url)() as client:
            client.ping()
    except (redis.RedisError, HelixError) as error:
        return Finding(
            "Redis", False, str(error), "start it, correct HELIX_REDIS_URL, or unset that to need none"
        )
    return Finding("Redis", True, "answers" if settings.redis_url else "embedded, nothing to install")


def _any_agent(environment: dict[str, str]) -> Iterator[Finding]:
    """With no project yet, one working CLI is enough."""
    agents = [AgentConfig(name, runtime) for name, runtime in BUILT_IN_AGENTS.items()]
    installed = [agent for agent in agents if has_agent(agent, environment)]
    for agent in installed or [agent for agent in agents if agent.name in VENDORS]:
        yield from check_agent(agent, environment)


def _project(
    project_id: str, config: ProjectConfig, home: Home, settings: Settings, environment: dict[str, str]
) -> Iterator[Finding]:
    subject = f"{config.name}: repository"
    if config.ssh:
        found = shutil.which("ssh", path=environment.get("PATH"))
        yield Finding(f"{config.name}: ssh", bool(found), found or "is missing", "install OpenSSH's client")
        return
    if not config.repositories:
        yield Finding(subject, False, "there is none", "add `repository:` to the project file, and apply it")
        return
    places = places_of(config)
    home.scratch.mkdir(exist_ok=True)
    try:
        with (
            tempfile.TemporaryDirectory(dir=home.scratch, prefix="doctor-") as scratch,
            scratch_trees(places, Path(scratch, "tree")) as trees,
        ):
            for place, tree in zip(places, trees, strict=True):
                yield Finding(subject, True, f"{place.url}, in a fresh worktree of {place.base}")
                copy_into(place.repository, tree, files_to_copy(place.repository, config.copied))
            confinement = None
            if agent := first_sandboxed(config.agents):
                confinement = Confinement(agent, project_id, home, settings, Path(scratch), environment)
            yield from _commands(config, settings, trees, Path(scratch, "log.txt"), environment, confinement)
    except CannotConfine as error:
        yield _failed(f"{config.name}: sandbox", error)
    except HelixError as error:
        yield _failed(subject, error)


def _commands(
    config: ProjectConfig,
    settings: Settings,
    trees: list[Path],
    output: Path,
    environment: dict[str, str],
    confinement: Confinement | None,
) -> Iterator[Finding]:
    tree, stop, startup = trees[0], StopSignal(), config.startup

    def sandbox(*, startup: bool) -> Sandbox | None:
        return confinement.sandbox(places_of(config), trees, startup=startup) if confinement else None

    def run(command: str, seconds: float, *, startup: bool = False) -> ShellResult:
        return run_shell(
            command,
            cwd=tree,
            environment=environment,
            log=output,
            timeout_seconds=seconds,
            stop=stop,
            sandbox=sandbox(startup=startup),
        )

    def finding(name: str, result: ShellResult, remedy: str) -> Finding:
        tail = "\n".join(result.tail.splitlines()[-SHOWN_LINES:])
        return Finding(
            f"{config.name}: {name}",
            result.ok,
            "passes" if result.ok else f"{result.summary}\n{tail}",
            remedy,
        )

    fresh = "a fresh worktree has only committed files, and those of `worktree.copy`"
    installs = {"startup.install": startup.install}
    if confinement:
        yield finding("sandbox", run(":", settings.install_timeout), "")
        fresh += "; the sandbox is widened by `agent.network` and `agent.writable`"
        installs["the usual install"] = usual_fetches(trees) if config.verify is None else ""
    for name in filter(installs.get, installs):
        installed = run(installs[name], settings.install_timeout, startup=True)
        yield finding(name, installed, f"correct it in the project file; {fresh}")
        if not installed.ok:
            return
    if command := usual_checks(trees) if config.verify is None else config.verify:
        remedy = f"mend the base branch, or correct `verify` or `startup.install`; {fresh}"
        yield finding("verify", run(command, config.verify_timeout_seconds), remedy)
    else:
        yield Finding(f"{config.name}: verify", True, "there is none, so approved work lands unchecked")
    if startup.script:
        with background_shell(
            startup.script,
            cwd=tree,
            environment=environment | {"HELIX_PORT": str(free_port())},
            log=output,
            wait_seconds=startup.wait_seconds,
            stop=stop,
            sandbox=sandbox(startup=True),
        ) as result:
            still_running = Finding(f"{config.name}: startup.script", True, "starts, and keeps running")
            yield (
                finding("startup.script", result, "correct it in the project file")
                if result
                else still_running
            )
