"""The `helix spectask` commands that edit a card, or tidy the board."""

from typing import Any

import click

from orchestrator.cli.card_driving import confirm
from orchestrator.cli.client import call, call_for_json, upload
from orchestrator.cli.groups import Group
from orchestrator.cli.options import card_argument, json_option, priority_option, project_option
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
@click.option("--status", help="As `move` does.")
@priority_option
@click.option("--assignee", help="A member's id or name, or `me`.")
@click.option("--unassign", is_flag=True, help="Leave it with nobody.")
@click.option("-a", "--agent", help="Switch to this agent, even in mid-run. It is told of the work so far.")
@click.option("--just-do-it", type=bool, metavar="[=false]", help="Skip the spec.")
@click.option("--keep-alive", type=bool, metavar="[=false]", help="Keep its worktree once it is done.")
@click.option(
    "--depends-on",
    metavar="CARD",
    multiple=True,
    help='Replace its dependencies. May be repeated; "" clears.',
)
def update(card: str, unassign: bool, depends_on: tuple[str, ...], **given: Any) -> None:
    """Change a card's fields.

    \b
      helix spectask update 12 --priority critical --assignee me
      helix spectask update 12 --agent codex
    """
    if unassign and given["assignee"]:
        raise click.UsageError("give --assignee or --unassign, not both")
    changes = {name: value for name, value in given.items() if value not in (None, "")}
    changes |= {"assignee": ""} if unassign else {}
    if depends_on:
        changes["depends_on"] = [
            name.strip() for names in depends_on for name in names.split(",") if name.strip()
        ]
    if not changes:
        raise click.UsageError("say what to change")
    updated = call("editing.update", card=card, changes=changes)
    confirm(
        updated, f"Updated {updated['id']} — status: {updated['status']}, priority: {updated['priority']}"
    )


@click.group(cls=Group, aliases={"rm": "remove", "ls": "list"})
def label() -> None:
    """List, add and remove labels."""


@label.command("list")
@click.argument("named", metavar="[PROJECT]", required=False)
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
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
def attach(card: str, files: tuple[str, ...]) -> None:
    """Attach files for the agent to read: text, images, PDF, zip or gzip."""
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
    """Leave a note for the card's next run."""
    noted = call("editing.comment", card=card, text=text)
    show(f"✅ Noted on {noted['id']}")
    if "run" in noted:
        tell("The run under way does not see it; `stop` and then `start` begins one that does.")


@click.command()
@card_argument
@click.option("--undo", is_flag=True, help="Put it back on the board.")
def archive(card: str, undo: bool) -> None:
    """Take a card off the board, and stop its agent. Its history and its work are kept."""
    card_id = call("editing.archive", card=card, archived=not undo)["id"]
    show(f"✅ Restored {card_id} to the board" if undo else f"📦 Archived {card_id}")


@click.command()
@card_argument
@click.option("-f", "--force", is_flag=True, help="Really delete it.")
def delete(card: str, force: bool) -> None:
    """Hide a card for good, and remove its transcripts and attachments. Its events stay in the log."""
    if force:
        show(f"🗑️ Deleted {call('editing.delete', card=card)['id']}")
        return
    found = call("reading.card", card=card)
    show(one_line(f"Would delete {found['id']}: {found['name']} ({found['status']})"))
    tell("Nothing was deleted. Add -f to do it, or use `helix spectask archive`, which can be undone.")


COMMANDS: list[click.Command] = [update, label, attach, attachments, comment, archive, delete]
