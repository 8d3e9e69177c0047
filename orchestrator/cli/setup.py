"""`helix init`, `helix apply` and `helix schema`."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from events.errors import HelixError
from events.runtimes import BUILT_IN_AGENTS, VENDORS
from orchestrator.cli.client import call
from orchestrator.cli.completion import complete_file
from orchestrator.cli.options import organization_option, read_text
from orchestrator.cli.output import one_line, show, tell
from orchestrator.domain.bounds import PROJECT_FILE_BYTES
from orchestrator.domain.wording import counted


@click.command()
@click.option(
    "-f", "--file", "target", default="project.yaml", show_default=True, help="Where to write; - prints."
)
@click.option("--agent", type=click.Choice(BUILT_IN_AGENTS), help="Default: the one that is installed.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option(
    "--overnight", is_flag=True, help="Let a reviewing agent decide at both gates, within a budget."
)
def init(target: str, agent: str | None, force: bool, overnight: bool) -> None:
    """Write a commented project file. It is for the repository that you stand in."""
    from orchestrator.git.repository import open_repository, toplevel
    from orchestrator.project_file.template import starter_file

    root = toplevel(Path.cwd())
    if root is None:
        raise HelixError("this folder is not in a git repository", "run `git init` and make a first commit")
    branch = open_repository(str(root)).current_branch()
    if branch is None:
        raise HelixError(f"{root} has no branch checked out", "switch to the branch that work should land on")
    agent = agent or next(filter(shutil.which, ("claude", *BUILT_IN_AGENTS)), "claude")
    runtime = BUILT_IN_AGENTS[agent]
    url = os.path.relpath(root, Path(target).resolve().parent)
    text = starter_file(root, name=root.name, branch=branch, url=url, runtime=runtime, overnight=overnight)
    if target == "-":
        show(text, end="")
        return
    if Path(target).exists() and not force:
        raise HelixError(f"{target} already exists", "edit it, or replace it with --force")
    Path(target).write_text(text, encoding="utf-8")
    show(f"Wrote {target}")
    if root != Path.cwd():
        tell(one_line(f"notice: it is for the repository {root}, of which this folder is a part"))
    tell(f"Read it through, then: helix apply -f {target} && helix doctor && helix serve")


@click.command()
@click.option(
    "-f",
    "--file",
    "--filename",
    "source",
    required=True,
    help="A project file or its URL; - reads stdin.",
    shell_complete=complete_file,
)
@organization_option
@click.option("--dry-run", is_flag=True, help="Show what would change, and the order of the pull.")
@click.option("-y", "--yes", "consent", is_flag=True, help="Allow the commands in a file from a URL.")
def apply(source: str, dry_run: bool, consent: bool) -> None:
    """Create or update a project from its file. Tasks that are new become cards.

    \b
      helix apply -f project.yaml --dry-run
      helix apply -f project.yaml -o acme
    """
    fetched = "://" in source
    if fetched:
        from orchestrator.cli.fetching import fetch_text
    limit = f"a project file may have {PROJECT_FILE_BYTES // 10**6} MB"
    result = call(
        "applying.apply",
        text=(fetch_text if fetched else read_text)(source, PROJECT_FILE_BYTES, limit),
        source="stdin" if source == "-" else source,
        folder=str(Path.cwd() if fetched else Path(source).absolute().parent),
        installed=[name for name in VENDORS if shutil.which(name)],
        fetched=fetched,
        consent=consent,
        dry_run=dry_run,
    )
    for notice in result["notices"]:
        tell(f"notice: {notice}")
    if dry_run:
        show("\n".join(_rehearsal(result)))
    else:
        show(f"Project {'created' if result['created'] else 'updated'} ({result['project_id']})")
        show(f"Agent app: {result['agent_app_id']}")
        if added := result["cards_added"]:
            show(f"Cards added: {added}")
    if result["stops"]:
        tell(
            "Left alone, this board will wait for a person:" + "".join(f"\n  - {s}" for s in result["stops"])
        )
    else:
        tell(f"Left alone, this board runs to the end: {result['exceptions']} waits for a person.")


def _rehearsal(result: dict[str, Any]) -> Iterator[str]:
    doing = "create" if result["created"] else "update" if result["changes"] else "change no setting of"
    cards = counted(result["cards_added"], "card")
    yield one_line(f'Would {doing} project "{result["name"]}", and add {cards}.')
    for change in result["changes"]:
        old, new = (json.dumps(change[side], ensure_ascii=False) for side in ("from", "to"))
        yield f"  {change['setting']}: {new if result['created'] else f'{old} → {new}'}"
    if result["order"]:
        yield "Order of the pull (+ is new):"
    for place, card in enumerate(result["order"], 1):
        after = f", after {', '.join(card['after'])}" if card["after"] else ""
        yield f"{place:>4} {'+' if card['new'] else ' '} " + one_line(
            f"{card['name']} ({card['priority']}{after})"
        )
    yield "Nothing was changed."


@click.command()
def schema() -> None:
    """Print the project file's JSON Schema, for an editor.

    \b
      helix schema > project.schema.json
      # yaml-language-server: $schema=project.schema.json
    """
    from orchestrator.project_file.json_schema import json_schema

    show(json.dumps(json_schema(), indent=2))
