"""`helix spectask open`."""

import os
import sys

import click

from events.errors import HelixError
from orchestrator.cli.client import refuse_remote
from orchestrator.cli.options import card_argument


@click.command("open")
@card_argument
@click.option("--shell", is_flag=True, help="Your shell, in place of the card's agent.")
def open_(card: str, shell: bool) -> None:
    """Take a card over, in its worktree, with its agent's conversation resumed.

    Its run ends, and none begins until you leave. The orchestrator then carries on from what you left.
    """
    refuse_remote()
    if not shell and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HelixError("an agent's conversation needs a terminal", "run it in one, or add --shell")
    # -P keeps the working directory, which may have an `events` or `workers` of its own, off sys.path.
    program = [sys.executable, "-P", "-m", "workers.takeover", "shell" if shell else "agent", card]
    os.execv(sys.executable, program)
