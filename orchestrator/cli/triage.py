"""`helix triage`."""

from typing import Any

import click

from orchestrator.cli.client import call
from orchestrator.cli.options import project_option
from orchestrator.cli.output import one_line, show, tell

_LISTS = ("labels", "deps")


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not key.strip() or not equals:
            raise click.BadParameter(f'"{one_line(text)}" is not KEY=VALUE')
        pairs[key.strip()] = value
    return pairs


@click.command()
@click.argument("title", nargs=-1)
@project_option
@click.option("--type", help="task, epic, bug or chore.  [default: task]")
@click.option("--priority", help="0 (first) to 4, P0 to P4, or critical, high, medium, low.  [default: 2]")
@click.option("--labels", multiple=True, metavar="A,B", help="May be repeated.")
@click.option("--deps", multiple=True, metavar="A,B", help="Cards to finish first. May be repeated.")
@click.option("--parent", metavar="CARD", help="The epic that it belongs to.")
@click.option("--spec-id", help="The document that governs it, such as FEAT-003.")
@click.option("--description", help="What is wanted.")
@click.option("--design", help="How to go about it.")
@click.option("--acceptance", help="How to tell that it is done.")
@click.option("--execution-eligible", metavar="true|false", help="Whether the autopilot may take it.")
@click.option("--superseded-by", metavar="CARD", help="A card that does this one's work.")
@click.option("--replaces", metavar="CARD", help="A card whose work this one does.")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", callback=_pairs, help="Any other field.")
def triage(title: tuple[str, ...], project: str | None, pairs: dict[str, str], **flags: Any) -> None:
    """File an issue for the autopilot, and print its id.

    \b
      helix triage "Add a --json flag" --acceptance "list --json prints an array"
    """
    fields = {}
    for key, value in pairs.items():
        name = key.replace("-", "_")
        if name in _LISTS:
            flags[name] += (value,)
        elif name not in flags:
            fields[key] = value
        elif flags[name] in (None, value):
            flags[name] = value
        else:
            raise click.UsageError(f"--{name.replace('_', '-')} and --set {key} disagree")
    for name in _LISTS:
        flags[name] = [item for item in map(str.strip, ",".join(flags[name]).split(",")) if item]
    issue = {name: value for name, value in flags.items() if value}
    card = call(
        "triaging.triage", issue=issue | {"title": " ".join(title), "fields": fields}, project=project
    )
    show(card["id"])
    if not card["tracking"]["execution_eligible"] and not flags["execution_eligible"]:
        tell(
            "notice: it has a phase label other than build, deploy or iterate, so `helix run` leaves it alone"
        )
