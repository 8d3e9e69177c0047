"""Options and arguments that several commands share."""

import sys
from pathlib import Path

import click

from events.errors import HelixError

project_option = click.option(
    "-p", "--project", help="A project's id or name. Inside its repository it may be left out."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
card_argument = click.argument("card")


def read_text(name: str, most_bytes: int, what: str) -> str:
    """A file, or stdin for `-`. One that is too large is refused without being read whole."""
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise HelixError(f"{name} is too large: {what}")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HelixError(f"{name}:{line}: this is not UTF-8 text", "save the file as UTF-8") from None
