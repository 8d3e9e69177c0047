"""`helix project`, `helix pause` and `helix resume`."""

import os

import click

from events.errors import HelixError
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.completion import complete_project, complete_sample
from orchestrator.cli.groups import Group
from orchestrator.cli.options import json_option, organization_option, project_option
from orchestrator.cli.output import one_line, show, show_json

_NONE_YET = "make one with `helix init`, then `helix apply -f project.yaml`"
_GROUPS = {
    "backlog": "Backlog",
    "planning": "Planning",
    "implementation": "In Progress",
    **dict.fromkeys(["spec_review", "implementation_review", "pull_request"], "Review"),
}
"""By status, else by column."""
_all_option = click.option(
    "--all", "every", is_flag=True, help="Every project, even inside one's repository."
)


@click.group(cls=Group, aliases={"ls": "list", "inspect": "tasks"})
def project() -> None:
    """List the projects, or make one from a sample.

    \b
      helix project samples --category web
      helix project fork modern-todo-app -n "My App"
      helix project tasks "My App"
    """


@project.command("list")
@organization_option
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
        lines = [
            f"ID: {found['id']}",
            f"Name: {found['name']}",
            f"Organisation: {found['organization']}",
            f"Repository: {repository}",
        ]
        entries.append("\n".join(map(one_line, [*lines, f"Cards: {counts or 'none'}", *found["pauses"]])))
    where = f"in {named}" if (named := os.environ.get("HELIX_ORG")) else "yet"
    show("\n\n".join(entries) or f"No projects {where}: {_NONE_YET}")


@project.command()
@click.option("-c", "--category", default="", help="Such as web, api or cli.")
@click.option("-d", "--difficulty", default="", help="Such as beginner or intermediate.")
@json_option
def samples(as_json: bool, **filters: str) -> None:
    """List the sample projects."""
    if as_json:
        show_json(call_for_json("forking.listing", **filters))
        return
    fields = (
        "ID: {id}\nName: {name}\nDescription: {description}\nCategory: {category}\nDifficulty: {difficulty}"
    )
    entries = [fields.format(**sample) for sample in call("forking.listing", **filters)]
    show("\n\n".join(entries) or "No sample matches; `helix project samples` lists them all.")


@project.command()
@click.argument("sample", shell_complete=complete_sample)
@click.option("-n", "--name", default="", help="Default: the sample's.")
@click.option("-d", "--description", default="", help="Default: the sample's.")
@organization_option
def fork(**given: str) -> None:
    """Make a project, with a repository and cards, from a sample.

    \b
      helix project fork modern-todo-app -n "My App"
    """
    forked = call("forking.fork", **given)
    show(
        "{message}\nProject ID: {project_id}\nTasks Created: {tasks_created}\nRepository: {clone_url}".format(
            **forked
        )
    )


@project.command()
@click.argument("named", metavar="[PROJECT]", required=False, shell_complete=complete_project)
@json_option
def tasks(named: str | None, as_json: bool) -> None:
    """List a project's cards, in groups."""
    if as_json:
        show_json(call_for_json("reading.cards", project=named))
        return
    groups: dict[str, list[str]] = {name: [] for name in (*dict.fromkeys(_GROUPS.values()), "Done", "Failed")}
    for card in call("reading.board", project=named)["cards"]:
        status = card["status"]
        group = (
            "Failed"
            if status.endswith("_failed")
            else _GROUPS.get(status) or _GROUPS.get(card["column"], "Done")
        )
        groups[group].append(f"  • {one_line(card['name'])}\n    ID: {card['id']} | Status: {status}")
    show("\n\n".join("\n".join([f"{name} ({len(cards)})", *cards]) for name, cards in groups.items()))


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
