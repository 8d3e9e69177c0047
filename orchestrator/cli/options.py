"""Options and arguments that several commands share."""

import io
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


def split_at_commas(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    """None if the option was left out, which is not the same as one that names nothing."""
    return [name.strip() for names in given for name in names.split(",") if name.strip()] if given else None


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
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HelixError(f"{name}:{line}: this is not UTF-8 text", "save the file as UTF-8") from None
