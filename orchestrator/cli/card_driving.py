"""The `helix spectask` commands that create a card and drive it through its stages."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call, keep_calling, upload
from orchestrator.cli.completion import complete_agent, complete_card, complete_file, complete_target
from orchestrator.cli.options import (
    card_argument,
    priority_option,
    project_option,
    read_text,
    split_at_commas,
)
from orchestrator.cli.output import show, tell
from orchestrator.domain.bounds import TEXT_CHARACTERS
from orchestrator.domain.sandboxes import WORKTREE, check_runtime

F = TypeVar("F", bound=Callable[..., None])

WAIT_SECONDS = 180
POLL_SECONDS = 0.2

_quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only the card's id.")


def _draft_options(command: F) -> F:
    options = [
        project_option,
        click.option("-n", "--name", help="The title. Default: the start of the prompt."),
        click.option("--prompt", help="What is wanted."),
        click.option(
            "--prompt-file",
            metavar="FILE",
            help="The same from a file; - reads stdin.",
            shell_complete=complete_file,
        ),
        click.option(
            "--attach",
            metavar="FILE",
            multiple=True,
            help="A file for the agent to read. May be repeated.",
            shell_complete=complete_file,
        ),
        priority_option,
        click.option("--type", help="Such as feature, bug or refactor."),
        click.option("--label", "labels", multiple=True, callback=split_at_commas, help="May be repeated."),
        click.option(
            "-a", "--agent", help="An agent's id or name, or codex or claude.", shell_complete=complete_agent
        ),
        click.option("--runtime", help=f"Only {WORKTREE}, which here means the card's worktree."),
        click.option("--assignee", default="", help="A member's id or name, or `me`."),
        click.option("--just-do-it", is_flag=True, help="Skip the spec."),
        click.option(
            "--depends-on",
            metavar="CARD",
            multiple=True,
            callback=split_at_commas,
            shell_complete=complete_card,
            help="Wait until it is done. May be repeated.",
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
    attach: tuple[str, ...],
    runtime: str | None,
    assignee: str,
    *,
    start: bool,
    now: bool = False,
    **given: Any,
) -> Json:
    check_runtime(runtime)
    limit = f"a prompt may have {TEXT_CHARACTERS:,} characters"
    parts = [prompt, prompt_file and read_text(prompt_file, TEXT_CHARACTERS * 4, limit)]
    description = "\n\n".join(part.strip() for part in parts if part and part.strip())
    if not description and (prompt_file or prompt is not None or not name):
        raise HelixError("a card needs a prompt", "give some text with --prompt or --prompt-file")
    draft = {"title": name or "", "description": description} | {
        key: value for key, value in given.items() if value
    }
    card: Json = call(
        "cards.create",
        draft=draft,
        project=project,
        start=start,
        now=now,
        assignee=assignee,
        files=upload(attach),
    )
    return card


def confirm(card: Json, text: str, quiet: bool = False) -> None:
    show(card["id"] if quiet else f"✅ {text}")
    if not quiet and (reason := card.get("queue_reason")) and reason != "Waiting for a worker":
        tell(f"⏳ {reason}")


@click.command()
@_draft_options
@click.option("--auto-start", is_flag=True, help="Queue it at once, whatever the project's setting.")
@_quiet_option
def create(auto_start: bool, quiet: bool, **given: Any) -> None:
    """Add a card to the backlog.

    \b
      helix spectask create -n "Add dark mode" --prompt "A dark theme across the app"
      helix spectask create --prompt-file brief.md --attach failing.log --priority high --auto-start
    """
    card = _create(start=auto_start, **given)
    confirm(card, f"Created spec task: {card['name']} (ID: {card['id']})", quiet)


@click.command()
@click.argument("card", required=False, shell_complete=complete_card)
@_draft_options
@click.option("--failed", is_flag=True, help="Retry every failed card of the project.")
@click.option("--now", is_flag=True, help="Begin even if the review or landing lane is full.")
@click.option("--wait/--no-wait", help=f"Wait up to {WAIT_SECONDS} s for its agent to start.")
@_quiet_option
def start(card: str | None, failed: bool, now: bool, wait: bool, quiet: bool, **given: Any) -> None:
    """Run the stage that is due. With no CARD, create one first.

    This also retries a failed card, and releases one that was stopped or moved by hand.

    \b
      helix spectask start 12
      helix spectask start 12 --agent codex
      helix spectask start --failed
    """
    agent = given.pop("agent") if card else None
    is_new = any(value for key, value in given.items() if key != "project")
    if bool(card) + failed + is_new > 1:
        raise click.UsageError("give a CARD, or --failed, or the options for a new card")
    if failed:
        retried = call("cards.start_failed", project=given["project"], now=now)
        for each in retried:
            confirm(each, f"{each['id']} is now {each['status']}", quiet)
        if not retried:
            tell("No card has failed.")
        return
    if card:
        started = call("cards.start", card=card, now=now, agent=agent or "")
    else:
        started = _create(start=True, now=now, **given)
    if wait:
        started = _once_launched(started)
    if wait and quiet:
        show(started.get("planning_session_id", started["id"]))
    else:
        confirm(
            started, f"Task status: {started['status']}" + ("" if card else f" (ID: {started['id']})"), quiet
        )


def _once_launched(card: Json) -> Json:
    deadline = time.monotonic() + WAIT_SECONDS
    while "queue_reason" in card:
        if time.monotonic() > deadline or "no service is running" in card["queue_reason"]:
            tell(f"Its agent has not started yet. {card['queue_reason']}")
            break
        time.sleep(POLL_SECONDS)
        card = keep_calling("reading.card", card=card["id"])
    return card


@click.command()
@card_argument
def stop(card: str) -> None:
    """End the card's run. It keeps its work, and is held until it is started."""
    stopped = call("cards.stop", card=card)
    show(f"✅ Stopped {stopped['id']}; `helix spectask start {stopped['task_number']}` carries on")


@click.command()
@card_argument
@click.argument("target", shell_complete=complete_target)
def move(card: str, target: str) -> None:
    """Rewrite a card's status. This launches nothing and approves nothing.

    TARGET is backlog, planning, review, implementation, pull_request, done, or any status. To backlog it
    resets the card, and its work is kept under a git ref. To backlog or done it stops the run.

    \b
      helix spectask move 12 done
    """
    moved = call("cards.move", card=card, target=target)
    show(f"✅ {moved['id']} → {moved['status']} ({moved['column']} column)")


@click.command()
@click.argument("cards", metavar="CARD...", nargs=-1, required=True, shell_complete=complete_card)
@click.option("--implementation", is_flag=True, help="Judge the finished work, not the spec.")
@click.option("--reject", is_flag=True, help="Send it back. Needs --comments or --change.")
@click.option("--comments", default="", help="Reaches the agent's next prompt.")
@click.option("--change", "changes", multiple=True, help="One thing to change. May be repeated.")
def approve(implementation: bool, reject: bool, **given: Any) -> None:
    """Pass cards through their gate, or send them back. If one cannot be judged, none is.

    \b
      helix spectask approve 12 13 14
      helix spectask approve 12 --implementation --reject --change "Add a test for the empty case"
    """
    verdict = "rejected" if reject else "approved"
    for judged in call("cards.judge_all", implementation=implementation, approved=not reject, **given):
        if implementation:
            confirm(judged, f"Implementation {verdict} for {judged['id']}")
        else:
            confirm(judged, f"Specs {verdict} — {judged['id']} is now {judged['status']}")


@click.command()
@card_argument
@_quiet_option
def revert(card: str, quiet: bool) -> None:
    """Undo a card that has landed, by a new card that goes through the merge queue.

    An agent is called only if the revert conflicts with later work, or fails `verify`.

    \b
      helix spectask revert 12
    """
    new = call("cards.revert", card=card)
    confirm(new, f"Queued to land: {new['name']} (ID: {new['id']})", quiet)


COMMANDS = [create, start, stop, move, approve, revert]
