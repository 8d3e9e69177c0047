"""Options and arguments that several commands share."""

import os
import sys
from pathlib import Path

import click

from events.errors import HelixError
from orchestrator.cli.completion import complete_card, complete_project

project_option = click.option(
    "-p",
    "--project",
    help="A project's id or name. Inside its repository it may be left out.",
    shell_complete=complete_project,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
card_argument = click.argument("card", shell_complete=complete_card)
priority_option = click.option(
    "--priority", type=click.Choice(["low", "medium", "high", "critical"], case_sensitive=False)
)


def _name_organization(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
    if value:
        os.environ["HELIX_ORG"] = value


organization_option = click.option(
    "-o",
    "--org",
    "--organization",
    expose_value=False,
    callback=_name_organization,
    help="An organisation's name or id.  [default: HELIX_ORG]",
)


def read_text(name: str, most_bytes: int, what: str) -> str:
    """A file, or stdin for `-`. One that is too large is refused without being read whole."""
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        return decoded(name, file.read(most_bytes + 1), most_bytes, what)


def decoded(name: str, data: bytes, most_bytes: int, what: str) -> str:
    if len(data) > most_bytes:
        raise HelixError(f"{name} is too large: {what}")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HelixError(f"{name}:{line}: this is not UTF-8 text", "save the file as UTF-8") from None
