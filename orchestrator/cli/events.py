"""`helix events`."""

import time
from typing import Any

import click

from orchestrator.cli.client import keep_calling
from orchestrator.cli.moments import Moment
from orchestrator.cli.output import one_line, show, show_json

POLL_SECONDS = 0.2


@click.command()
@click.option("-p", "--project", help="Only this project's events.")
@click.option("--card", help="Only this card's events.")
@click.option("--type", "types", multiple=True, help="Only events of this type. May be repeated.")
@click.option("--since", type=Moment(), help='After this position, or from this time, such as "2h ago".')
@click.option("--until", type=Moment(), help="Up to this position or time.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing events as they happen.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def events(since: dict[str, int] | None, follow: bool, as_json: bool, **filters: Any) -> None:
    """Print the log, oldest first."""
    while True:
        page = keep_calling("history.events", since=since, as_lines=as_json, **filters)
        if page["events"] and as_json:
            show_json(page["events"].encode())
        elif page["events"]:
            show("\n".join(map(_line, page["events"])))
        since = {"position": page["position"]}
        if page["more"]:
            continue
        if not follow or page["ended"]:
            return
        time.sleep(POLL_SECONDS)


def _line(event: dict[str, Any]) -> str:
    about = event["card_id"] or event["project_id"]
    actor, summary = one_line(event["actor"]), one_line(event["summary"])
    return f"{event['position']:>6} {event['at']} {about} {event['type']:<17} {actor:<15} {summary}".rstrip()
