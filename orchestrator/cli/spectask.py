"""`helix spectask`: the cards."""

import binascii
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json, board_text, card_text
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.options import card_argument, json_option, project_option, read_text
from orchestrator.cli.output import show, show_json, show_styled, tell
from orchestrator.domain.bounds import TEXT_CHARACTERS

F = TypeVar("F", bound=Callable[..., None])

_quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only the card's id.")
_now_option = click.option("--now", is_flag=True, help="Begin even if the review or landing lane is full.")


@click.group()
def spectask() -> None:
    """Create, steer and look at cards.

    A CARD is its id, its number, or the start of its id.
    """


def _draft_options(command: F) -> F:
    options = [
        project_option,
        click.option("-n", "--name", help="The title. Default: the start of the prompt."),
        click.option("--prompt", help="What is wanted."),
        click.option("--prompt-file", metavar="FILE", help="The same from a file; - reads stdin."),
        click.option(
            "--priority", type=click.Choice(["low", "medium", "high", "critical"], case_sensitive=False)
        ),
        click.option("--type", help="Such as feature, bug or refactor."),
        click.option("--label", "labels", multiple=True, help="May be repeated."),
        click.option("-a", "--agent", help="One of the project's agents, or codex or claude."),
        click.option("--just-do-it", is_flag=True, help="Skip the spec."),
        click.option(
            "--depends-on", metavar="CARD", multiple=True, help="Wait until it is done. May be repeated."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _create(
    project: str | None,
    name: str | None,
    prompt: str | None,
    prompt_file: str | None,
    *,
    start: bool,
    now: bool = False,
    **given: Any,
) -> Json:
    limit = f"a prompt may have {TEXT_CHARACTERS:,} characters"
    parts = [prompt, prompt_file and read_text(prompt_file, TEXT_CHARACTERS * 4, limit)]
    description = "\n\n".join(part.strip() for part in parts if part and part.strip())
    if not description and (prompt_file or prompt is not None or not name):
        raise HelixError("a card needs a prompt", "give some text with --prompt or --prompt-file")
    draft = {"title": name or "", "description": description} | {
        key: value for key, value in given.items() if value
    }
    card: Json = call("cards.create", draft=draft, project=project, start=start, now=now)
    return card


def _confirm(card: Json, text: str, quiet: bool = False) -> None:
    show(card["id"] if quiet else f"✅ {text}")
    if not quiet and (reason := card.get("queue_reason")) and reason != "Waiting for a worker":
        tell(f"⏳ {reason}")


@spectask.command()
@_draft_options
@click.option("--auto-start", is_flag=True, help="Queue it at once, whatever the project's setting.")
@_quiet_option
def create(auto_start: bool, quiet: bool, **given: Any) -> None:
    """Add a card to the backlog."""
    card = _create(start=auto_start, **given)
    _confirm(card, f"Created spec task: {card['name']} (ID: {card['id']})", quiet)


@spectask.command()
@click.argument("card", required=False)
@_draft_options
@_now_option
@_quiet_option
def start(card: str | None, now: bool, quiet: bool, **given: Any) -> None:
    """Run the stage that is due. With no CARD, create one first.

    This also retries a failed card, and releases one that was stopped or moved by hand.
    """
    if card is None:
        started = _create(start=True, now=now, **given)
    elif any(value for key, value in given.items() if key != "project"):
        raise click.UsageError("give a CARD, or the options for a new one, not both")
    else:
        started = call("cards.start", card=card, now=now)
    _confirm(
        started, f"Task status: {started['status']}" + ("" if card else f" (ID: {started['id']})"), quiet
    )


@spectask.command()
@card_argument
def stop(card: str) -> None:
    """End the card's run, keep its work, and hold it until it is started."""
    stopped = call("cards.stop", card=card)
    show(f"✅ Stopped {stopped['id']}; `helix spectask start {stopped['task_number']}` carries on")


@spectask.command()
@card_argument
@click.argument("target")
def move(card: str, target: str) -> None:
    """Rewrite a card's status. This launches nothing and approves nothing.

    TARGET is backlog, planning, review, implementation, pull_request, done, or any status. To backlog it
    resets the card, and its work is kept under a git ref. To backlog or done it stops the run.
    """
    moved = call("cards.move", card=card, target=target)
    show(f"✅ {moved['id']} → {moved['status']} ({moved['column']} column)")


@spectask.command()
@card_argument
@click.option("--implementation", is_flag=True, help="Judge the finished work, not the spec.")
@click.option("--reject", is_flag=True, help="Send it back. Needs --comments or --change.")
@click.option("--comments", default="", help="Reaches the agent's next prompt.")
@click.option("--change", "changes", multiple=True, help="One thing to change. May be repeated.")
def approve(card: str, implementation: bool, reject: bool, comments: str, changes: tuple[str, ...]) -> None:
    """Pass a card through its gate, or send it back."""
    judged = call(
        "cards.judge",
        card=card,
        implementation=implementation,
        approved=not reject,
        comments=comments,
        changes=changes,
    )
    verdict = "rejected" if reject else "approved"
    if implementation:
        _confirm(judged, f"Implementation {verdict} for {judged['id']}")
    else:
        _confirm(judged, f"Specs {verdict} — {judged['id']} is now {judged['status']}")


@spectask.command()
@project_option
@click.option("--status", help="Only cards with this status.")
@click.option("--label", "labels", multiple=True, help="Only cards with this label. May be repeated.")
@json_option
def board(as_json: bool, **filters: Any) -> None:
    """Show the board, and why each waiting card waits."""
    if as_json:
        show_json(call_for_json("reading.cards", **filters))
    else:
        show_styled(board_text(**call("reading.board", **filters)))


@spectask.command()
@card_argument
@json_option
def get(card: str, as_json: bool) -> None:
    """Show one card, with its spec."""
    if as_json:
        show_json(call_for_json("reading.card", card=card))
    else:
        show_styled(card_text(call("reading.card", card=card)))


@spectask.command()
@card_argument
def progress(card: str) -> None:
    """Print, as JSON, each phase's attempts and where its time went."""
    show_json(call_for_json("reading.progress", card=card))


@spectask.command()
@card_argument
@click.option("--stat", is_flag=True, help="Only the files, and how much each changed.")
@click.option("--binary", is_flag=True, help="Include binary files, for `git apply`.")
def diff(card: str, stat: bool, binary: bool) -> None:
    """Show the work that is at the gate, or that landed."""
    patch = binascii.a2b_base64(call("reading.diff", card=card, stat=stat, binary=binary))
    if sys.stdout.isatty():
        show(patch.decode(errors="backslashreplace"), end="")
    else:  # Byte for byte, so that it applies.
        sys.stdout.buffer.write(patch)
