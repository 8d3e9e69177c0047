"""`helix project`, `helix pause` and `helix resume`."""

import click

from events.errors import HelixError
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show, show_json

_NONE_YET = "make one with `helix init`, then `helix apply -f project.yaml`"
_all_option = click.option(
    "--all", "every", is_flag=True, help="Every project, even inside one's repository."
)


@click.group()
def project() -> None:
    """List the projects, or change the base of one."""


@project.command("list")
@json_option
def listing(as_json: bool) -> None:
    """List the projects."""
    if as_json:
        show_json(call_for_json("projects.listing"))
        return
    entries = []
    for found in call("projects.listing"):
        repository = f"{found['repository']} ({found['default_branch']})" if found["repository"] else "none"
        counts = ", ".join(f"{count} {status}" for status, count in found["cards"].items())
        lines = [f"ID: {found['id']}", f"Name: {found['name']}", f"Repository: {repository}"]
        entries.append("\n".join(map(one_line, [*lines, f"Cards: {counts or 'none'}", *found["pauses"]])))
    show("\n\n".join(entries) or f"No projects yet: {_NONE_YET}")


@project.command()
@click.argument("branch")
@project_option
def base(branch: str, project: str | None) -> None:
    """Make BRANCH the one that work builds on and lands on. A project file that names another wins again."""
    changed = call("tracker.set_base", branch=branch, project=project)
    show(f"The base of {changed['name']} is now {changed['default_branch']}")


@click.command()
@project_option
@_all_option
@click.option("--reason", default="", help="Shown on every card that waits.")
def pause(project: str | None, every: bool, reason: str) -> None:
    """Start and land nothing more. Runs under way finish.

    Outside any project's repository, and with no --project, it pauses them all.
    """
    _report(
        call("projects.set_paused", paused=True, project=project, every=every, reason=reason),
        "Paused",
        "already",
    )


@click.command()
@project_option
@_all_option
def resume(project: str | None, every: bool) -> None:
    """Lift a project's pause, and those of its agents.

    Outside any project's repository, and with no --project, it resumes them all.
    """
    _report(call("projects.set_paused", paused=False, project=project, every=every), "Resumed", "not")


def _report(results: list[dict[str, str]], done: str, unchanged: str) -> None:
    if not results:
        raise HelixError("there are no projects", _NONE_YET)
    for result in results:
        show(f"{done} {result['name']}" if result["changed"] else f"{result['name']} was {unchanged} paused")
