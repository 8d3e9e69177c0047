"""`helix init` and `helix apply`."""

import os
import shutil
from pathlib import Path

import click

from events.config import VENDORS
from events.errors import HelixError
from orchestrator.cli.client import call
from orchestrator.cli.options import read_text
from orchestrator.cli.output import show, tell
from orchestrator.domain.bounds import PROJECT_FILE_BYTES


@click.command()
@click.option(
    "-f", "--file", "target", default="project.yaml", show_default=True, help="Where to write; - prints."
)
@click.option("--agent", type=click.Choice(["codex", "claude"]), help="Default: the one that is installed.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option(
    "--overnight", is_flag=True, help="Let a reviewing agent decide at both gates, within a budget."
)
def init(target: str, agent: str | None, force: bool, overnight: bool) -> None:
    """Write a commented project file for the repository that you stand in."""
    from orchestrator.git.repository import open_repository, toplevel
    from orchestrator.project_file.template import starter_file

    root = toplevel(Path.cwd())
    if root is None:
        raise HelixError("this folder is not in a git repository", "run `git init` and make a first commit")
    branch = open_repository(str(root)).current_branch()
    if branch is None:
        raise HelixError(f"{root} has no branch checked out", "switch to the branch that work should land on")
    agent = agent or ("codex" if shutil.which("codex") and not shutil.which("claude") else "claude")
    runtime = VENDORS[agent]
    url = os.path.relpath(root, Path(target).resolve().parent)
    text = starter_file(root, name=root.name, branch=branch, url=url, runtime=runtime, overnight=overnight)
    if target == "-":
        show(text, end="")
        return
    if Path(target).exists() and not force:
        raise HelixError(f"{target} already exists", "edit it, or replace it with --force")
    Path(target).write_text(text, encoding="utf-8")
    show(f"Wrote {target}")
    tell(f"Read it through, then: helix apply -f {target} && helix doctor && helix serve")


@click.command()
@click.option("-f", "--file", "source", required=True, help="The project file; - reads stdin.")
def apply(source: str) -> None:
    """Create or update a project from its file, and add the tasks that are new."""
    if "://" in source:
        raise HelixError("this version cannot apply a URL", "download the file, read it, and give its path")
    text = read_text(source, PROJECT_FILE_BYTES, f"a project file may have {PROJECT_FILE_BYTES // 10**6} MB")
    folder = Path(source).absolute().parent
    result = call(
        "applying.apply",
        text=text,
        source="stdin" if source == "-" else source,
        folder=str(folder),
        installed=[name for name in VENDORS if shutil.which(name)],
    )
    for notice in result["notices"]:
        tell(f"notice: {notice}")
    show(f"Project {'created' if result['created'] else 'updated'} ({result['project_id']})")
    if added := result["cards_added"]:
        show(f"Cards added: {added}")
    if result["stops"]:
        tell(
            "Left alone, this board will wait for a person:" + "".join(f"\n  - {s}" for s in result["stops"])
        )
    else:
        tell("Left alone, this board runs to the end: only a card that fails waits for a person.")
