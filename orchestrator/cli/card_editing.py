"""The `helix spectask` commands that edit a card, or tidy the board."""

from typing import Any

import click

from orchestrator.cli.board_text import Json
from orchestrator.cli.card_driving import confirm
from orchestrator.cli.client import call, call_for_json, upload
from orchestrator.cli.completion import (
    complete_agent,
    complete_card,
    complete_file,
    complete_project,
    complete_target,
)
from orchestrator.cli.groups import Group
from orchestrator.cli.options import (
    card_argument,
    json_option,
    priority_option,
    project_option,
    split_at_commas,
)
from orchestrator.cli.output import one_line, show, show_json, tell

_SWITCHES = ("--just-do-it", "--keep-alive")


class _WithSwitches(click.Command):
    """A switch takes a value only after `=`, so that it cannot swallow a CARD that follows it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f"{word}=true" if word in _SWITCHES else word for word in args])


@click.command(cls=_WithSwitches)
@card_argument
@click.option("-n", "--name", help="The title.")
@click.option("--description", help="What is wanted.")
@click.option("--status", help="As `move` does.", shell_complete=complete_target)
@priority_option
@click.option("--assignee", help="A member's id or name, or `me`.")
@click.option("--unassign", is_flag=True, help="Leave it with nobody.")
@click.option(
    "-a",
    "--agent",
    help="Switch to this agent, even in mid-run. It is told of the work so far.",
    shell_complete=complete_agent,
)
@click.option("--just-do-it", type=bool, metavar="[=false]", help="Skip the spec.")
@click.option("--keep-alive", type=bool, metavar="[=false]", help="Keep its worktree once it is done.")
@click.option(
    "--depends-on",
    metavar="CARD",
    multiple=True,
    callback=split_at_commas,
    shell_complete=complete_card,
    help='Replace its dependencies. May be repeated; "" clears.',
)
def update(card: str, unassign: bool, **given: Any) -> None:
    """Change a card's fields.

    \b
      helix spectask update 12 --priority critical --assignee me
      helix spectask update 12 --agent codex
      helix spectask update 12 --depends-on 10,11
    """
    if unassign and given["assignee"]:
        raise click.UsageError("give --assignee or --unassign, not both")
    changes = {name: value for name, value in given.items() if value not in (None, "")}
    changes |= {"assignee": ""} if unassign else {}
    if not changes:
        raise click.UsageError("say what to change")
    updated = call("editing.update", card=card, changes=changes)
    confirm(
        updated, f"Updated {updated['id']} — status: {updated['status']}, priority: {updated['priority']}"
    )


@click.group(cls=Group, aliases={"rm": "remove", "ls": "list"})
def label() -> None:
    """List, add and remove labels.

    \b
      helix spectask label add 12 bug
      helix spectask board --label bug
    """


@label.command("list")
@click.argument("named", metavar="[PROJECT]", required=False, shell_complete=complete_project)
@project_option
@json_option
def list_labels(named: str | None, project: str | None, as_json: bool) -> None:
    """List every label on a project's board."""
    if as_json:
        show_json(call_for_json("editing.labels", project=named or project))
    else:
        show("\n".join(call("editing.labels", project=named or project)) or "No labels in this project yet.")


@label.command("add")
@card_argument
@click.argument("label")
def add_label(card: str, label: str) -> None:
    """Add a label, if the card does not have it."""
    changed = call("editing.add_label", card=card, label=label)
    show(f"✅ {changed['id']} labels: {', '.join(changed['labels'])}")


@label.command("remove")
@card_argument
@click.argument("label")
def remove_label(card: str, label: str) -> None:
    """Remove a label."""
    show(f'✅ Removed label "{label}" from {call("editing.remove_label", card=card, label=label)["id"]}')


@click.command()
@card_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, shell_complete=complete_file)
def attach(card: str, files: tuple[str, ...]) -> None:
    """Attach files for the agent to read. They may be text, images, PDF, zip or gzip.

    \b
      helix spectask attach 12 failing.log screenshot.png
    """
    attached = call("editing.attach", card=card, files=upload(files))
    show(f"📎 Uploaded {len(attached)} attachment(s) to {attached[0]['spec_task_id']}")


@click.command()
@card_argument
@click.option("--delete", "doomed", metavar="ATTACHMENT", help="Delete the attachment with this id.")
@json_option
def attachments(card: str, doomed: str | None, as_json: bool) -> None:
    """List a card's attachments, or delete one."""
    if doomed:
        show(f"✅ Deleted {doomed} from {call('editing.detach', card=card, attachment=doomed)['id']}")
    elif as_json:
        show_json(call_for_json("editing.attachments", card=card))
    else:
        lines = (
            "{id}  {filename} {size_bytes} bytes  {mime_type}".format(**each)
            for each in call("editing.attachments", card=card)
        )
        show("\n".join(lines) or "No attachments.")


@click.command()
@card_argument
@click.argument("text")
def comment(card: str, text: str) -> None:
    """Leave a note for the card's next run, or answer its agent's question.

    \b
      helix spectask comment 12 "The fixtures have moved to tests/data"
    """
    noted = call("editing.comment", card=card, text=text)
    if "answered" in noted:
        show(f"✅ Answered {noted['id']}: its agent carries on with that")
        return
    show(f"✅ Noted on {noted['id']}")
    if "run" in noted:
        tell("The run under way does not see it; `stop` and then `start` begins one that does.")


@click.command()
@card_argument
@click.option("--undo", is_flag=True, help="Put it back on the board.")
def archive(card: str, undo: bool) -> None:
    """Take a card off the board, and stop its agent. Its history and its work are kept."""
    changed = call("editing.archive", card=card, archived=not undo)
    show(f"✅ Restored {changed['id']} to the board" if undo else f"📦 Archived {changed['id']}")
    _warn_of_stranded(changed)


def _warn_of_stranded(card: Json) -> None:
    for label in card.get("stranded", ()):
        tell(f"notice: this card still waits for it: {label}")
    if "stranded" in card:
        tell('To let such a card go ahead: helix spectask update CARD --depends-on ""')


@click.command()
@card_argument
@click.option("-f", "--force", is_flag=True, help="Really delete it.")
def delete(card: str, force: bool) -> None:
    """Hide a card for good. Its transcripts and attachments are removed, and its events stay in the log."""
    if force:
        deleted = call("editing.delete", card=card)
        show(f"🗑️ Deleted {deleted['id']}")
        _warn_of_stranded(deleted)
        return
    found = call("reading.card", card=card)
    show(one_line(f"Would delete {found['id']}: {found['name']} ({found['status']})"))
    tell("Nothing was deleted. Add -f to do it, or use `helix spectask archive`, which can be undone.")


COMMANDS: list[click.Command] = [update, label, attach, attachments, comment, archive, delete]
