"""`helix spectask`: the cards. Its commands are in four modules: driving, editing, looking and opening."""

import click

from orchestrator.cli import card_driving, card_editing, card_looking, card_opening
from orchestrator.cli.groups import Group

ALIASES = {
    "tasks": "board",
    "ls-tasks": "board",
    "show": "get",
    "inspect": "get",
    "labels": "label",
    "rm": "delete",
    "agents": "list-agents",
}


@click.group(
    cls=Group,
    aliases=ALIASES,
    commands=[*card_driving.COMMANDS, *card_editing.COMMANDS, *card_looking.COMMANDS, card_opening.open_],
)
def spectask() -> None:
    """Create, steer and look at cards.

    A CARD is its id, its number, or the start of its id.

    \b
      helix spectask create -n "Add dark mode" --prompt "A dark theme across the app"
      helix spectask board --watch
      helix spectask approve 12 --reject --comments "Reuse the auth middleware"
    """
