"""The `helix` command. A subcommand's module is imported only when it is used."""

import importlib

import click

from orchestrator.cli.groups import HOW_TO_REJECT, Group
from orchestrator.cli.output import as_a_program

COMMANDS = {
    "init": "setup:init",
    "apply": "setup:apply",
    "doctor": "programs:doctor",
    "serve": "programs:serve",
    "web": "web:web",
    "worker": "programs:worker",
    "workers": "workers:workers",
    "demo": "demo:demo",
    "project": "projects:project",
    "spectask": "spectask:spectask",
    "run": "run:run",
    "build": "steering:build",
    "check": "steering:check",
    "status": "run:status",
    "next": "run:next_",
    "triage": "triage:triage",
    "commit": "commit:commit",
    "experiment": "experiment:experiment",
    "frame": "steering:frame",
    "design": "steering:design",
    "evolve": "steering:evolve",
    "review": "steering:review",
    "align": "steering:align",
    "polish": "steering:polish",
    "backfill": "steering:backfill",
    "completion": "completion:completion",
    "schema": "setup:schema",
    "mcp": "mcp:mcp",
    "api": "api:api",
    "org": "access:org",
    "key": "access:key",
    "pause": "projects:pause",
    "resume": "projects:resume",
    "logs": "logs:logs",
    "events": "events:events",
    "why": "why:why",
    "report": "why:report",
    "usage": "usage:usage",
    "metrics": "metrics:metrics",
    "replay": "replay:replay",
    "simulate": "simulate:simulate",
    "export": "backup:export",
    "import": "backup:import_",
}
ALIASES = {
    "st": "spectask",
    "p": "project",
    "proj": "project",
    "implement": "build",
    "plan": "design",
    "organization": "org",
}
GUESSES = {
    **{name: f"Try `helix spectask {name}`." for name in ("approve", "board", "create", "diff", "get")},
    **dict.fromkeys(("list", "ls", "tasks"), "Try `helix spectask board`, or `helix project list`."),
    "reject": HOW_TO_REJECT,
    "start": "`helix serve` starts the service, and `helix spectask start` a card.",
    "stop": "Ctrl-C or SIGTERM stops the service, `helix pause` new work, and `helix spectask stop` a run.",
}


class _Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module, _, name = COMMANDS.get(ALIASES.get(cmd_name, cmd_name), "").partition(":")
        return getattr(importlib.import_module(f"{__package__}.{module}"), name) if module else None


@click.group(
    cls=_Commands,
    guesses=GUESSES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="helix-orchestrator", message="helix %(version)s")
def helix() -> None:
    """Drain a kanban board with coding agents.

    \b
      helix init && helix apply -f project.yaml && helix serve
    """


def main() -> None:
    with as_a_program():
        helix(prog_name="helix")
