"""A group of commands with aliases, and with pointers for the names that people guess."""

from collections.abc import Mapping
from typing import Any

import click

HOW_TO_REJECT = "Try `helix spectask approve CARD --reject --comments TEXT`."


class Group(click.Group):
    def __init__(
        self,
        *arguments: Any,
        aliases: Mapping[str, str] | None = None,
        guesses: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        """`guesses` has advice for names that are no command, and whose nearest spelling would mislead."""
        super().__init__(*arguments, **options)
        self._aliases = aliases or {}
        self._guesses = guesses or {}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, self._aliases.get(cmd_name, cmd_name))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            name = error.command_name
            if advice := self._guesses.get(name):
                raise click.NoSuchCommand(name, f"{error.message} {advice}", ctx=ctx) from None
            # Click suggests from the commands that it has loaded, which may be none.
            raise click.NoSuchCommand(name, possibilities=self.list_commands(ctx), ctx=ctx) from None
