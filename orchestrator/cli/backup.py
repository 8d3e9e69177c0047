"""`helix export` and `helix import`."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from events.errors import HelixError
from orchestrator.cli.client import call, local_engine
from orchestrator.cli.options import project_option, read_text
from orchestrator.cli.output import one_line, show, tell
from orchestrator.home import Home

if TYPE_CHECKING:
    from events.config import ProjectConfig

BEADS_BYTES = 100_000_000
NOTICES_SHOWN = 100
GITHUB = "github:"


@click.command()
@click.option("-o", "--output", metavar="FILE", default="-", help="Where to write. Default: stdout.")
@click.option(
    "--with-files",
    is_flag=True,
    help="Write a .tar.gz that also has the home's files and unlanded work.",
)
def export(output: str, with_files: bool) -> None:
    """Write the whole log as JSON Lines. The service may be running."""
    from events.sqlite import files_of
    from orchestrator.backup.exporting import export_log, export_with_files
    from orchestrator.backup.target import replacing

    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("an export is not written to a terminal: give -o FILE, or redirect stdout")
    engine = local_engine(Home.from_environment().root)
    database = engine.database.path.resolve()
    if Path(output).resolve() in files_of(database):
        raise HelixError(f"{output} is the home's own database", "export to another file")
    with nullcontext(sys.stdout.buffer) if output == "-" else replacing(Path(output)) as target:
        count = export_with_files(engine, target, _notice) if with_files else export_log(engine, target)
        target.flush()
    tell(f"Exported {count:,} events" + ("" if output == "-" else f" to {output}"))
    if not with_files:
        _notice("only --with-files carries transcripts, attachments, hosted repositories and unlanded work")


def _moves(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    moves: dict[str, str] = {}
    for text in given:
        old, _, new = text.partition("=")
        if not os.path.isabs(old) or not new:
            raise click.BadParameter(f'"{one_line(text)}" is not OLD=NEW with an absolute OLD')
        new = os.path.abspath(os.path.expanduser(new))
        if moves.setdefault(os.path.normpath(old), new) != new:
            raise click.BadParameter(f"{one_line(old)} is mapped to two places")
    return moves


@click.command("import")
@click.argument("file", required=False)
@click.option(
    "--map-path",
    "moves",
    metavar="OLD=NEW",
    multiple=True,
    callback=_moves,
    help="A repository, or an agent's program, under OLD is now under NEW. May be repeated.",
)
@click.option(
    "--from",
    "tracker",
    metavar="SOURCE",
    help="Add the issues of a .ddx/beads.jsonl, or of github:OWNER/REPO, to a project.",
)
@click.option("--label", default="", help="With --from github:, only the open issues that have this label.")
@project_option
def import_(
    file: str | None, moves: dict[str, str], tracker: str | None, label: str, project: str | None
) -> None:
    """Fill an empty home from either form of `helix export`; - reads stdin.

    Nothing starts or lands there until `helix resume`.

    With --from, bring a tracker's issues into the project here instead. That can be repeated.
    """
    on_github = tracker is not None and tracker.startswith(GITHUB)
    if label and not on_github:
        raise click.UsageError("--label goes only with --from github:OWNER/REPO")
    if tracker is not None:
        if file or moves:
            raise click.UsageError("--from goes with neither FILE nor --map-path")
        return _import_issues(tracker, label, project) if on_github else _import_beads(tracker, project)
    if project:
        raise click.UsageError("--project goes only with --from")
    if file is None:
        raise click.UsageError("give the FILE to import, or - for stdin")
    return _import_export(file, moves)


def _import_issues(source: str, label: str, project: str | None) -> None:
    done = call("forge_issues.import_", repository=source.removeprefix(GITHUB), label=label, project=project)
    counts = "{added:,} added, {unchanged:,} unchanged".format(**done)
    show(f'Imported into "{one_line(done["project"])}": {counts}')


def _import_beads(file: str, project: str | None) -> None:
    text = read_text(file, BEADS_BYTES, f"the limit is {BEADS_BYTES // 10**6} MB")
    done = call("beads.import_", text=text, source="stdin" if file == "-" else file, project=project)
    for notice in done["notices"][:NOTICES_SHOWN]:
        _notice(one_line(notice))
    if more := done["notices"][NOTICES_SHOWN:]:
        _notice(f"and {len(more):,} more")
    counts = "{added:,} added, {closed:,} closed, {unchanged:,} unchanged".format(**done)
    show(f'Imported into "{one_line(done["project"])}": {counts}')


def _import_export(file: str, moves: dict[str, str]) -> None:
    from orchestrator.backup.importing import import_home
    from orchestrator.settings import load_settings

    home = Home.from_environment()
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
        imported = import_home(home, load_settings(), source, moves)
    show(f"Imported {imported.events:,} events into {home.root}")
    if imported.runs_ended:
        show(f"Runs that were under way, ended at no cost of an attempt: {imported.runs_ended}")
    if imported.worktrees:
        show(f"Worktrees restored: {imported.worktrees}")
    for notice in imported.notices:
        _notice(notice)
    for project in imported.projects:
        tell(f'"{one_line(project.config.name)}" is paused. Once resumed, it works as you, with:')
        for name, value in _powers(project.config):
            tell(f"  {one_line(name)}: " + value.strip().replace("\n", "\n    | "))
    if imported.projects:
        tell(
            f"To see a board as it was exported: helix replay --project NAME --at {imported.events}\n"
            "If you trust these commands, and the original no longer lands on these repositories: "
            "helix resume --all"
        )


def _powers(config: "ProjectConfig") -> Iterator[tuple[str, str]]:
    """What the author of the file has chosen to run on this machine, and where."""
    from orchestrator.project_file.powers import commands_in

    for where in config.repositories:
        yield "repository", f"{where.remote or where.url} ({where.branch})"
    yield from ((f"agent {agent.name}", agent.runtime) for agent in config.agents if not agent.command)
    yield from commands_in(config).items()
    if config.verify is None:
        yield "verify", "the usual check of each stack found"


def _notice(text: str) -> None:
    tell(f"notice: {text}")
