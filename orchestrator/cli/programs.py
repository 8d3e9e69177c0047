"""Commands that are programs of the `workers` package, which the CLI does not import."""

import os
import sys
from typing import NoReturn

import click

from orchestrator.cli.options import project_option


def program(*arguments: str) -> list[str]:
    # -P keeps the working directory, which may have an `events` or `workers` of its own, off sys.path.
    return [sys.executable, "-P", "-m", "workers", *arguments]


def _become(*arguments: str) -> NoReturn:
    os.execv(sys.executable, program(*arguments))


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="Of the API and the web board.  [default: 8080]")
@click.option("--listen", metavar="IP", help="The address of that port.  [default: 127.0.0.1]")
@click.option(
    "--workers", type=click.IntRange(0, 1024), help="Agents that may run here at once.  [default: 8]"
)
@click.option("--install", is_flag=True, help="Run it under systemd or launchd, with this shell's PATH.")
@click.option("--uninstall", is_flag=True, help="Stop and remove what --install set up.")
def serve(port: int | None, listen: str | None, workers: int | None, install: bool, uninstall: bool) -> None:
    """Run the service, which pulls cards and lands their work."""
    if install and uninstall:
        raise click.UsageError("give --install or --uninstall, not both")
    given = {"HELIX_PORT": port, "HELIX_LISTEN": listen, "HELIX_WORKERS": workers}
    os.environ.update({name: str(value) for name, value in given.items() if value is not None})
    _become("install" if install else "uninstall" if uninstall else "serve")


@click.command()
@click.option(
    "--workers", type=click.IntRange(1, 1024), help="Agents that may run here at once.  [default: 8]"
)
@click.option("--name", default="", help="As `helix workers` lists it.  [default: from the machine's name]")
@click.option("-p", "--project", "projects", multiple=True, help="Serve only this project. Repeatable.")
def worker(workers: int | None, name: str, projects: tuple[str, ...]) -> None:
    """Run agents on this host, for a service elsewhere.

    It needs the service's HELIX_DATABASE_URL (PostgreSQL) and HELIX_REDIS_URL, and no shared disk.
    """
    if workers is not None:
        os.environ["HELIX_WORKERS"] = str(workers)
    _become("worker", name, *projects)


@click.command()
@project_option
def doctor(project: str | None) -> None:
    """Check everything that a night's work needs, and say how to mend what fails.

    It also runs each project's set-up and `verify` in a fresh worktree. No agent is paid.
    """
    _become("doctor", project or "")
