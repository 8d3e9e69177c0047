"""The `helix spectask` commands that only look."""

import binascii
import json
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from orchestrator.cli.board_text import board_text, card_text
from orchestrator.cli.client import call, call_for_json, keep_calling
from orchestrator.cli.completion import complete_status
from orchestrator.cli.options import (
    card_argument,
    json_option,
    organization_option,
    project_option,
    split_at_commas,
)
from orchestrator.cli.output import one_line, show, show_json, show_styled

WATCH_SECONDS = 0.5


@click.command()
@project_option
@click.option("--status", default="", help="Only cards with this status.", shell_complete=complete_status)
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=split_at_commas,
    help="Only cards with this label. May be repeated.",
)
@click.option("--assignee", default="", help="Only this member's cards: an id, a name, or `me`.")
@click.option("--include-archived", is_flag=True, help="Archived cards too.")
@click.option("--archived-only", is_flag=True, help="Only archived cards.")
@click.option("-w", "--watch", is_flag=True, help="Keep the board up to date until Ctrl-C.")
@json_option
def board(project: str | None, watch: bool, as_json: bool, **filters: Any) -> None:
    """Show the board, and why each waiting card waits.

    \b
      helix spectask board --watch
      helix spectask board --status spec_review --json | jq -r '.[].id'
    """
    filters["labels"] = filters["labels"] or []
    if watch and as_json:
        raise click.UsageError(
            "--watch draws a board; to follow changes as JSON, use `helix events -f --json`"
        )
    if watch:
        _watch(project, filters)
    elif as_json:
        show_json(call_for_json("reading.cards", project=project, filters=filters))
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        show_styled(board_text(**call("reading.board", project=project, filters=filters), width=width))


def _watch(project: str | None, filters: dict[str, Any]) -> None:
    """On a terminal the board is redrawn in place. Elsewhere it is printed again whenever it changes."""
    from orchestrator.cli.board_view import watching

    with watching(_printing_changes()) as draw:
        while True:
            began = time.monotonic()
            draw(keep_calling("reading.board", project=project, filters=filters))
            # A large board must not keep the service busy.
            time.sleep(max(WATCH_SECONDS, 5 * (time.monotonic() - began)))


def _printing_changes() -> Callable[[dict[str, Any]], None]:
    shown = None

    def draw(board: dict[str, Any]) -> None:
        nonlocal shown
        if shown != (shown := (board["project"], board["cards"])):
            show_styled(board_text(**board) + "\n")

    return draw


@click.command()
@card_argument
@json_option
def get(card: str, as_json: bool) -> None:
    """Show one card, with its spec."""
    if as_json:
        show_json(call_for_json("reading.card", card=card))
    else:
        show_styled(card_text(call("reading.card", card=card)))


@click.command()
@card_argument
@click.option("--json", is_flag=True, expose_value=False, help="It prints JSON in any case.")
def progress(card: str) -> None:
    """Show where a card's time went. It prints each phase's attempts and seconds, as JSON."""
    show_json(call_for_json("reading.progress", card=card))


@click.command()
@card_argument
@json_option
@click.option("--stat", is_flag=True, help="Only the files, and how much each changed.")
@click.option("--binary", is_flag=True, help="Include binary files, for `git apply`.")
def diff(card: str, stat: bool, binary: bool, as_json: bool) -> None:
    """Show the work that is at the gate, or that landed."""
    patch = binascii.a2b_base64(call("reading.diff", card=card, stat=stat, binary=binary))
    if as_json:
        show_json(json.dumps({"diff": patch.decode(errors="backslashreplace")}, ensure_ascii=False).encode())
    elif sys.stdout.isatty():
        show(patch.decode(errors="backslashreplace"), end="")
    else:  # Byte for byte, so that it applies.
        sys.stdout.buffer.write(patch)


@click.command("list-agents")
@project_option
@organization_option
@click.option(
    "--zed-external-only", is_flag=True, expose_value=False, help="Every agent here can run a card."
)
@json_option
def list_agents(project: str | None, as_json: bool) -> None:
    """List the projects' agents."""
    if as_json:
        show_json(call_for_json("projects.agents", project=project))
        return
    entries = []
    for agent in call("projects.agents", project=project):
        fields = {
            "ID": agent["id"],
            "Assistant": agent["name"],
            "Agent type": "zed_external",
            "Runtime": agent["runtime"],
            "Model": agent["model"] or "(the agent's own default)",
            "Provider": agent["provider"],
            "Credentials": agent["credentials"],
            "Project": agent["project"] + " (its default)" * agent["default"],
        }
        lines = [f"  {name}: {one_line(value)}" for name, value in fields.items() if value]
        entries.append("\n".join([f"Agent: {one_line(agent['name'])}", *lines]))
    show("\n\n".join(entries) or "No agents yet: they come with a project, from `helix apply`.")


COMMANDS = [board, get, progress, diff, list_agents]
