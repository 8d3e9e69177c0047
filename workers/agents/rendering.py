"""How an agent's doings read in `log.txt`."""

import textwrap

from workers.processes.text import shorten

_OUTPUT_CHARACTERS = 1500


def speech(text: str) -> str:
    return f"{text.strip()}\n" if text.strip() else ""


def action(text: str) -> str:
    """Further lines are marked as a shell marks them, so that a reader can tell where the call ends."""
    return "$ " + shorten(text.strip(), _OUTPUT_CHARACTERS).replace("\n", "\n> ") + "\n"


def output(text: str) -> str:
    return textwrap.indent(speech(shorten(text, _OUTPUT_CHARACTERS)), "    ")


def notice(text: str) -> str:
    return f"! {shorten(text.strip(), _OUTPUT_CHARACTERS)}\n"
