"""The flags and variables that every command of the autopilot takes."""

import functools
import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from events.errors import HelixError
from events.runtimes import BUILT_IN_AGENTS, VENDORS
from orchestrator.cli.board_text import Json
from orchestrator.cli.options import project_option
from orchestrator.cli.piloting import fly

Fly = Callable[..., Json]
"""Takes the command's own wishes as keywords, flies the run, and gives how it ended."""

_OPTIONS = [
    project_option,
    click.option(
        "--agent",
        help=f"{', '.join(BUILT_IN_AGENTS)}, or one of the project's.  "
        "[default: HELIX_AGENT, else the project's]",
    ),
    click.option("--claude", "vendor", flag_value="claude", help="Short for --agent claude."),
    click.option("--codex", "vendor", flag_value="codex", help="Short for --agent codex."),
    click.option(
        "--review-agent", envvar="HELIX_REVIEW_AGENT", help="Default: the other vendor's, if installed."
    ),
    click.option("--smart-model", help="The primary agent's model for stages that reason."),
    click.option("--cheap-model", help="The primary agent's model for build, check and polish."),
    click.option("--model", help="The primary agent's model for every stage."),
    click.option(
        "--effort", envvar="HELIX_EFFORT", help="Reasoning effort for every stage, such as low or high."
    ),
    click.option("--approve", is_flag=True, help="Let a reviewing agent decide at both gates, for this run."),
    click.option("--dry-run", is_flag=True, help="Print the agent commands, and change nothing."),
    click.option("-q", "--quiet", is_flag=True, help="Print no progress."),
    click.option(
        "-s", "--summary", is_flag=True, help="Print a line for each cycle, and where the logs are."
    ),
]


def piloted(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared flags to a command, and gives it a `Fly` as its first argument."""

    @functools.wraps(command)
    def with_shared_flags(
        project: str | None, dry_run: bool, quiet: bool, summary: bool, **given: Any
    ) -> None:
        shared = _wishes(*(given.pop(name) for name in _SHARED))

        def flight(**wishes: Any) -> Json:
            return fly(shared | wishes, project=project, dry_run=dry_run, quiet=quiet, summary=summary)

        command(flight, **given)

    decorated: Callable[..., None] = with_shared_flags
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


_SHARED = ("agent", "vendor", "review_agent", "smart_model", "cheap_model", "model", "effort", "approve")


def _wishes(
    agent: str | None,
    vendor: str | None,
    reviewer: str | None,
    smart: str | None,
    cheap: str | None,
    model: str | None,
    effort: str | None,
    approve: bool,
) -> Json:
    variable = os.environ.get
    if agent and vendor and agent != vendor:
        raise click.UsageError(f"--agent {agent} and --{vendor} disagree")
    wishes = {
        "agent": agent or vendor or variable("HELIX_AGENT"),
        "reviewer": reviewer,
        "alternate": variable("HELIX_ALT_AGENT"),
        "installed": [name for name in VENDORS if shutil.which(name)],
        # A flag wins over a variable, and then the narrower over the wider.
        "smart_model": smart or model or variable("HELIX_SMART_MODEL") or variable("HELIX_MODEL"),
        "cheap_model": cheap or model or variable("HELIX_CHEAP_MODEL") or variable("HELIX_MODEL"),
        "effort": effort,
        "approve": approve,
        "timeout_seconds": _seconds("HELIX_AGENT_TIMEOUT", may_be_zero=False),
        "backoff_ms": _milliseconds("HELIX_BACKOFF_SLEEP"),
        "orphan_ms": _milliseconds("HELIX_ORPHAN_THRESHOLD"),
        "library_root": _library_root(),
    }
    return {name: value for name, value in wishes.items() if value not in (None, "")}


def _seconds(name: str, *, may_be_zero: bool = True) -> float | None:
    if not (text := os.environ.get(name, "").strip()):
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 10**9 or (seconds == 0 and not may_be_zero):
        raise HelixError(
            f'{name} is not valid: "{text}" is not a {"" if may_be_zero else "positive "}number of seconds'
        )
    return seconds


def _milliseconds(name: str) -> int | None:
    seconds = _seconds(name)
    return None if seconds is None else round(seconds * 1000)


def _library_root() -> str | None:
    if not (given := os.environ.get("HELIX_LIBRARY_ROOT")):
        return None
    if not (folder := Path(given).expanduser().resolve()).is_dir():
        raise HelixError(f"HELIX_LIBRARY_ROOT is not valid: {folder} is not a folder")
    return str(folder)
