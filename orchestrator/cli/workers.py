"""`helix workers`."""

import time
from collections import defaultdict
from collections.abc import Iterator

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.options import json_option
from orchestrator.cli.output import one_line, show, show_json, tell
from orchestrator.domain.wording import some_of

LOOK_SECONDS = 1.0
SETTLING_SECONDS = 1.5
"""A run may be given to a host just before the service hears that it is draining."""
NAMED_PROJECTS = 3


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def workers(context: click.Context, as_json: bool) -> None:
    """List the hosts and the runs that they hold, or drain one."""
    if context.invoked_subcommand:
        return
    if as_json:
        show_json(call_for_json("hosts.listing"))
    elif hosts := call("hosts.listing"):
        show("\n".join(_lines(hosts)))
    else:
        tell("No host is up. Start the service with `helix serve`.")


@workers.command()
@click.argument("host")
@click.option("--wait", is_flag=True, help="Return only when its agents have finished.")
def drain(host: str, wait: bool) -> None:
    """Let a host finish its runs, and give it no more until it is resumed or started again."""
    call("hosts.drain", host=host)
    if not wait:
        show(f"{one_line(host)} is draining")
        return
    time.sleep(SETTLING_SECONDS)
    while True:
        found = next((each for each in call("hosts.listing") if each["name"] == host), None)
        if not found:
            show(f"{one_line(host)} has stopped")
            return
        if found["state"] == "gone":
            raise HelixError(
                f"{host} is gone: it was last heard at {found['seen_at']}",
                "its cards run elsewhere from their last saved work; look at its machine",
            )
        if found["state"] == "drained":
            show(f"{one_line(host)} is drained")
            return
        if found["state"] in ("up", "unfit"):
            raise HelixError(f"{host} was resumed or started again before it had drained")
        time.sleep(LOOK_SECONDS)


@workers.command()
@click.argument("host")
def resume(host: str) -> None:
    """Let a drained host take cards again."""
    call("hosts.drain", host=host, draining=False)
    show(f"{one_line(host)} takes cards again")


def _lines(hosts: list[Json]) -> Iterator[str]:
    rows = [["HOST", "STATE", "BUSY", "VERSION", "LAST HEARD"]]
    for host in hosts:
        busy = f"{sum(run['stage'] != 'land' for run in host['runs'])}/{host['workers']}"
        rows.append([one_line(host["name"]), host["state"], busy, one_line(host["version"]), host["seen_at"]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield heading
    for host, line in zip(hosts, lines, strict=True):
        yield line
        yield from (f"  {one_line(detail)}" for detail in _details(host))


def _details(host: Json) -> Iterator[str]:
    if host["trouble"]:
        yield host["trouble"]
    for run in host["runs"]:
        yield f"#{run['number']} {run['name']} ({run['project']}, {run['stage']})"
    lacking: dict[str, dict[str, None]] = defaultdict(dict)
    for lack in host["lacks"]:
        lacking[lack["reason"]][lack["project"]] = None
    for reason, projects in lacking.items():
        yield f"cannot serve {some_of(list(projects), NAMED_PROJECTS)}: {reason}"
