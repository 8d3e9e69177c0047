"""Shell completion, of commands and of the names of cards and projects."""

import click
from click.shell_completion import CompletionItem, get_completion_class

from events.errors import HelixError
from events.runtimes import BUILT_IN_AGENTS
from orchestrator.cli.output import one_line, show

MOST_OFFERED = 200


def _ask(operation: str, **arguments: object) -> list[dict[str, str]]:
    from orchestrator.cli.client import call

    try:
        return list(call(operation, **arguments))
    except (HelixError, OSError):
        return []


def complete_card(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """The cards of the project here that changed last."""
    cards = _ask("reading.cards", filters={"sort": "updated", "limit": MOST_OFFERED})
    offered = {
        card["id"] if typed.startswith("s") else str(card["task_number"]): card["name"] for card in cards
    }
    return [
        CompletionItem(name, help=one_line(title))
        for name, title in offered.items()
        if name.startswith(typed)
    ]


def complete_project(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [one_line(found["name"]) for found in _ask("projects.listing") if found["name"].startswith(typed)]


def complete_sample(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [sample["id"] for sample in _ask("forking.listing") if sample["id"].startswith(typed)]


def complete_agent(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    names = dict.fromkeys([*(agent["name"] for agent in _ask("projects.agents")), *BUILT_IN_AGENTS])
    return [one_line(name) for name in names if name.startswith(typed)]


def complete_status(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from events.values import Status

    return [status.value for status in Status if status.startswith(typed)]


def complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    columns = [column for column in ("planning", "review") if column.startswith(typed)]
    return columns + complete_status(ctx, param, typed)


def complete_file(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a completion script for your shell. It completes commands, cards and projects.

    \b
      eval "$(helix completion bash)"
      helix completion fish | source
    """
    writer = get_completion_class(shell)
    assert writer
    show(writer(ctx.find_root().command, {}, "helix", "_HELIX_COMPLETE").source())
