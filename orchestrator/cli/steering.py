"""`helix build`, and the commands that each run one stage of the autopilot."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import click

from events.errors import HelixError
from orchestrator.autopilot.trailers import NOTHING_READY
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import keep_calling
from orchestrator.cli.output import one_line, show, tell
from orchestrator.cli.pilot_options import Fly, piloted

_scope = click.argument("scope", nargs=-1)


def _rounds(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--rounds",
        type=click.IntRange(1, 100),
        default=default,
        show_default=True,
        help="Revise at most so often.",
    )


@click.command()
@click.argument("card", default="")
@piloted
def build(fly: Fly, card: str) -> None:
    """Build and land one card: the one named, or the next that is ready."""
    try:
        ended = fly(command="build", card=card)
    except HelixError as error:
        if error.message != NOTHING_READY:
            raise
        show(NOTHING_READY)
        tell(f"hint: {error.hint}")
        return
    _conclude(ended)


@click.command()
@_scope
@piloted
def check(fly: Fly, scope: tuple[str, ...]) -> None:
    """Decide what should happen next, and print it as NEXT_ACTION."""
    _steer(fly, "check", scope)


@click.command()
@_scope
@piloted
def frame(fly: Fly, scope: tuple[str, ...]) -> None:
    """Write the vision, the requirements and the feature specs."""
    _steer(fly, "frame", scope)


@click.command()
@_scope
@_rounds(5)
@piloted
def design(fly: Fly, scope: tuple[str, ...], rounds: int) -> None:
    """Write a plan. A second agent, where there is one, criticises it."""
    _steer(fly, "design", scope, options={"rounds": str(rounds)})


@click.command()
@click.argument("requirement", nargs=-1)
@click.option("--scope", default="", help="The area to keep to.")
@click.option("--artifact", metavar="ID", help="The document to start from, such as FEAT-003.")
@click.option("--from", "source", metavar="SOURCE", help="Where the requirement comes from.")
@piloted
def evolve(
    fly: Fly, requirement: tuple[str, ...], scope: str, artifact: str | None, source: str | None
) -> None:
    """Thread a requirement through the documents, and file its cards."""
    if not (text := " ".join(requirement).strip()):
        raise HelixError(
            "there is no requirement to evolve", 'give one: helix evolve "Exports must be signed"'
        )
    options = {name: value for name, value in (("artifact", artifact), ("from", source)) if value}
    _steer(fly, "evolve", (scope,), text=text, options=options)


@click.command()
@_scope
@piloted
def review(fly: Fly, scope: tuple[str, ...]) -> None:
    """Review recent work, and file the serious findings as cards.

    SCOPE is last-commit (the default), a commit, a range, a path, a card, an epic or a topic.
    Exits with 0 if it is clean, 10 with findings, and 1 with no verdict.
    """
    _steer(fly, "review", scope)


@click.command()
@_scope
@piloted
def align(fly: Fly, scope: tuple[str, ...]) -> None:
    """Audit documents, cards and code against one another."""
    _steer(fly, "align", scope)


@click.command()
@_scope
@_rounds(6)
@piloted
def polish(fly: Fly, scope: tuple[str, ...], rounds: int) -> None:
    """Split plans into cards, and merge and sharpen the open ones."""
    _steer(fly, "polish", scope, options={"rounds": str(rounds)})


@click.command()
@_scope
@piloted
def backfill(fly: Fly, scope: tuple[str, ...]) -> None:
    """Rebuild missing documents from the code and its history."""
    _steer(fly, "backfill", scope)


def _steer(fly: Fly, command: str, scope: tuple[str, ...], **wishes: Any) -> None:
    _conclude(fly(command=command, scope=" ".join(scope).strip(), **wishes))


def _conclude(ended: Json) -> NoReturn:
    """Stdout has our trailers alone. What the agent wrote goes to stderr, indented."""
    outcome = keep_calling("outcomes.outcome", card_id=ended["card_id"])
    for text in filter(str.strip, _words(outcome["result"])):
        tell(textwrap.indent(text.strip(), "  │ ", lambda _: True))
    for card in outcome["filed"]:
        tell(one_line(f"helix: filed {card['id']} {card['title']}"))
    for path in outcome["documents"] if outcome["landed"] else ():
        tell(one_line(f"helix: landed {path}"))
    if outcome["approve"]:
        what = "the documents wait" if outcome["documents"] else "the card waits"
        tell(f"helix: nothing has landed yet: {what} at a gate, which `{outcome['approve']}` passes")
    for key, value in outcome["trailers"].items():
        show(one_line(f"{key}: {value}"))
    sys.exit(outcome["exit_code"])


def _words(result: Json) -> Iterator[str]:
    yield result.get("reason", "")
    yield result.get("summary", "")
    for finding in result.get("findings", ()):
        yield "{title} ({severity}): {description}".format(**finding)
    yield from (f"Conflict: {conflict}" for conflict in result.get("conflicts", ()))
    yield from (f"Gap: {gap}" for gap in result.get("gaps", ()))
