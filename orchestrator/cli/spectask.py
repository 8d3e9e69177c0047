"""`helix spectask`: the cards. Its commands are in four modules: driving, editing, looking and opening."""

import click

from orchestrator.cli import card_driving, card_editing, card_looking, card_opening
from orchestrator.cli.groups import HOW_TO_REJECT, Group

ALIASES = {
    "list": "board",
    "ls": "board",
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
    guesses={
        "reject": HOW_TO_REJECT,
        "retry": "Try `helix spectask start CARD`.",
        "add": "Try `helix spectask create`.",
        **{name: f"Try `helix {name} CARD`." for name in ("logs", "why")},
    },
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
