"""`helix run`, `helix status` and `helix next`."""

import os
import sys
from typing import Any

import click

from orchestrator.cli.board_text import Json, usage_text
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.moments import Deadline
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show, show_json, tell
from orchestrator.cli.pilot_options import Fly, piloted
from orchestrator.cli.pilot_text import stop_lines

_COUNT = click.IntRange(0, 10**9)
BLOCKED_SHOWN = 20


@click.command()
@click.option(
    "--max-cycles", type=_COUNT, metavar="N", help="Stop after N completed builds.  [default: unlimited]"
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Cards at once.  [default: the project's limit]",
)
@click.option(
    "--until", "until_at", type=Deadline(), help="Start no agent after this time, such as 07:00 or 8h."
)
@click.option(
    "--review-every", type=_COUNT, default=15, metavar="N", help="Align after every N cycles.  [default: 15]"
)
@click.option(
    "--review-threshold",
    type=_COUNT,
    default=100,
    metavar="N",
    help="Skip review below N changed lines.  [default: 100]",
)
@click.option("--no-auto-align", is_flag=True, help="Never align unasked.")
@click.option("--no-auto-review", is_flag=True, help="Review no build.")
@piloted
def run(fly: Fly, no_auto_align: bool, no_auto_review: bool, **wishes: Any) -> None:
    """The autopilot: build the ready cards, review them, and ask what to do next.

    \b
      helix triage "Add a --json flag" && helix run
    """
    align = not no_auto_align and os.environ.get("HELIX_AUTO_ALIGN", "").strip().lower() not in (
        "0",
        "false",
        "no",
    )
    ended = fly(command="run", auto_align=align, auto_review=not no_auto_review, **wishes)
    sys.exit(ended["stop"]["ending"] == "error")


@click.command("next")
@project_option
def next_(project: str | None) -> None:
    """Print the id of the card that `helix run` would take."""
    card = call("lifecycle.next_card", project=project)
    show(card["id"] if card else "no ready issues")
    if card and sys.stdout.isatty():
        tell(one_line(f"#{card['number']} {card['title']}"))


@click.command()
@project_option
@json_option
def status(project: str | None, as_json: bool) -> None:
    """Show what the autopilot is doing, or how its last run ended."""
    if as_json:
        show_json(call_for_json("lifecycle.status", project=project))
    else:
        show("\n".join(_status_lines(call("lifecycle.status", project=project))))


def _card(card: Json) -> str:
    return one_line(f"{card['id']} #{card['number']} {card['title']}")


def _status_lines(status: Json) -> list[str]:
    run, active, project = status["run"], status["active_run"], status["project"]
    lines = ["HELIX Status" + (f": {one_line(project['name'])}" if project else ""), ""]
    lines.append(
        "Tracker: {total} total, {open} open, {closed} closed, {ready} ready, {blocked} blocked".format(
            **status["tracker"]
        )
    )
    lines.append("Claimed:" if status["claimed"] else "Claimed: none")
    lines += [f"  {_card(card)} ({card['stage'] or 'waiting'})" for card in status["claimed"]]
    lines.append(f"Focused epic: {_card(status['focused_epic']) if status['focused_epic'] else 'none'}")
    lines.append("Blocked:" if status["blocked"] else "Blocked: none")
    lines += [f"  {_card(card)}: {one_line(card['reason'])}" for card in status["blocked"][:BLOCKED_SHOWN]]
    if (more := len(status["blocked"]) - BLOCKED_SHOWN) > 0:
        lines.append(f"  and {more} more")
    if run and run["waiting"]:
        lines.append(f"Idle: {one_line(run['waiting'])}")
    if active:
        lines.append(f"Active: helix {active['command']}, process {active['pid']}, log {active['log']}")
    lines.append(f"Last Run: {run['last_run']}, with {one_line(run['agent'])}" if run else "Last Run: none")
    if run:
        lines.append("  Cycles: {completed_cycles} completed, {attempted_cycles} attempted".format(**run))
        lines.append(f"  Tokens: {run['total_tokens']} ({usage_text(run['usage'])})")
        why = "; ".join(map(one_line, stop_lines(run["stop"]))) if run["stop"] else ""
        lines.append(
            f"  Stop reason: {run['stop_reason']} ({why})"
            if why
            else "  Stop reason: none, it is still running"
        )
    if project:
        lines.append(f"All time: {usage_text(project['usage'])}")
    return lines
