"""`helix replay`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json, board_text
from orchestrator.cli.client import call, call_for_json, local_engine
from orchestrator.cli.moments import Moment
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import show, show_json, show_styled
from orchestrator.cli.replay_text import changes_text, life_text, moment_text, story_text
from orchestrator.home import Home

Point = dict[str, int] | None


@click.command()
@click.argument("card", required=False)
@project_option
@click.option(
    "--at", type=Moment(), help='Show the board just after this position, or at this time ("2h ago").'
)
@click.option("--from", "start", type=Moment(), help="Show what changed since this moment.")
@click.option("--to", "end", type=Moment(), help="With --from: up to this moment.  [default: now]")
@click.option(
    "--check", is_flag=True, help="Compare a rebuild with the live projections. Exit 1 if they differ."
)
@click.option(
    "--rebuild", is_flag=True, help="Replace the projections with a rebuild. The service may be running."
)
@json_option
def replay(
    card: str | None,
    project: str | None,
    at: Point,
    start: Point,
    end: Point,
    check: bool,
    rebuild: bool,
    as_json: bool,
) -> None:
    """Replay the log: one card's life, or the board as it was. Alone, it explains the last `helix run`.

    \b
      helix replay 12
      helix replay --project shop --at "2h ago"
      helix replay --project shop --from 22:00 --to 07:00
    """
    if sum(map(bool, (card, at, start, check, rebuild))) > 1 or (end and not start):
        raise click.UsageError("give one of CARD, --at, --from (with or without --to), --check or --rebuild")
    if check:
        _check()
    elif rebuild:
        _rebuild()
    elif at and as_json:
        show_json(call_for_json("replaying.cards", at=at, project=project))
    elif at:
        past = call("replaying.board", at=at, project=project)
        board = (
            board_text(past["project"], past["cards"], past["at"])
            if past["project"]
            else "The project did not exist yet."
        )
        show_styled(f"As of {moment_text(past)}\n{board}")
    else:
        arguments: Json
        text: Callable[[Json], str]
        if card:
            operation, text, arguments = "replaying.life", life_text, {"card": card}
        elif start:
            operation, text = "replaying.changes", changes_text
            arguments = {"start": start, "end": end, "project": project}
        else:
            operation, text, arguments = "lifecycle.story", story_text, {"project": project}
        if as_json:
            show_json(call_for_json(operation, **arguments))
        else:
            show_styled(text(call(operation, **arguments)))


# Both read the whole log, so they run in this process, where they do not slow the service.
def _check() -> None:
    from orchestrator.projections import rebuild

    with _progress("Replaying") as progress:
        count, difference = rebuild.check(local_engine(Home.from_environment().root).database, progress)
    if difference:
        raise HelixError(
            f"the projections differ from the log: {difference}", "`helix replay --rebuild` mends them"
        )
    show(f"The projections equal a rebuild from all {count:,} events.")


def _rebuild() -> None:
    from orchestrator.projections import rebuild

    with _progress("Rebuilding") as progress:
        count = rebuild.replace(local_engine(Home.from_environment().root).database, progress)
    call("projects.pull")
    show(f"Rebuilt the projections from {count:,} events.")


@contextmanager
def _progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
