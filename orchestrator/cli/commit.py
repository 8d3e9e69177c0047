"""`helix commit`."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call
from orchestrator.cli.options import project_option
from orchestrator.cli.output import one_line, show, tell

if TYPE_CHECKING:
    from orchestrator.git.own_checkout import OwnCheckout

SUBJECT_CHARACTERS = 72
FILES_NAMED = 3


@click.command()
@click.argument("issue", required=False)
@project_option
def commit(issue: str | None, project: str | None) -> None:
    """Stage, run the gate, commit, pull with rebase and push, then close the issue.

    If something is staged, only that is committed. After a failed push, run it again to finish.
    """
    from orchestrator.git.own_checkout import OwnCheckout

    checkout = OwnCheckout(Path.cwd())
    terms = call("committing.terms", card=issue, project=project)
    card = terms["card"]
    purpose = card["id"] if card else ""
    # With edits about, only a commit that has yet to be pushed makes this a second try.
    if not checkout.staged() and checkout.has_committed(purpose, unpushed=bool(checkout.unstaged())):
        tell("helix: carrying on with the commit made last time; to add to it, stage the changes first")
    else:
        _commit(checkout, terms, purpose)
    try:
        remote = checkout.publish()
    except HelixError as error:
        again = f"run `helix commit{f' {issue}' if issue else ''}` again"
        raise HelixError(
            f"{error.message}. Your commit is kept and not pushed"
            + (", and the card is open" if card else ""),
            f"{error.hint or 'mend that'}, then {again}",
        ) from None
    show(one_line(f"committed {checkout.head()}"))
    if remote:
        show(one_line(f"pushed to {remote}"))
    else:
        tell("helix: this repository has no remote, so nothing is pushed")
    if card:
        call("cards.move", card=card["id"], target="done")
        show(one_line(f"closed {card['handle']}"))
    checkout.finish()


def _commit(checkout: "OwnCheckout", terms: Json, purpose: str) -> None:
    with checkout.staging() as files:
        if not files:
            tell("helix: nothing to commit")
            sys.exit(1)
        _pass_gate(checkout, terms)
        checkout.commit(_message(terms["card"], files), purpose)


def _message(card: Json | None, files: list[str]) -> str:
    from orchestrator.git.commits import clean_message
    from orchestrator.git.process import printable

    subject = f"{card['handle']} {card['name']}" if card else f"update {', '.join(files[:FILES_NAMED])}"
    return clean_message(
        " ".join(printable(subject).split())[:SUBJECT_CHARACTERS], card["id"] if card else None
    )


def _pass_gate(checkout: "OwnCheckout", terms: Json) -> None:
    import psutil

    from orchestrator.script import command_line
    from orchestrator.stacks import check_in_place

    usual = terms["verify"] is None
    if not (script := check_in_place(checkout.root) if usual else terms["verify"]):
        return tell("helix: there is no gate to run")
    tell(f"helix: gate: {script.strip()}")
    if checkout.unstaged():
        tell("helix: the gate also sees edits that are not staged, and that will not be committed")
    with command_line(script) as argv, subprocess.Popen(argv, cwd=checkout.root, stdout=sys.stderr) as gate:
        try:
            code = gate.wait(terms["verify_seconds"])
        except subprocess.TimeoutExpired:
            shell = psutil.Process(gate.pid)
            for process in (shell, *shell.children(recursive=True)):
                with suppress(psutil.Error):
                    process.kill()
            raise HelixError(
                f"the gate was stopped after {terms['verify_seconds']:g} s, so nothing was committed"
            ) from None
    if code:
        hint = "install what this check needs, or set `verify` in the project file" if usual else None
        raise HelixError(f"the gate failed with exit status {code}, so nothing was committed", hint)
    return None
