"""`helix logs`."""

import time
from typing import Any

import click

from events.errors import HelixError
from orchestrator.cli.client import keep_calling
from orchestrator.cli.options import card_argument
from orchestrator.cli.output import show, tell

POLL_SECONDS = 0.2
NEEDS_A_PERSON = ("gate", "failed", "held", "not_started")


@click.command()
@card_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the card is done or needs a person.")
@click.option("--run", "only", metavar="ID", help="Only this run; `last` is the latest.")
@click.option("--raw", is_flag=True, help="The agent's own stream, as it wrote it.")
def logs(card: str, follow: bool, only: str | None, raw: bool) -> None:
    """Print the transcripts of a card's runs: set-up, agent and verify."""
    offsets: dict[str, int] = {}
    finished: set[str] = set()
    told = None
    while True:
        state = keep_calling("transcripts.runs", card=card)
        runs = _chosen(state["runs"], only)
        only = only and runs[0]["id"]
        for run in (run for run in runs if run["id"] not in finished):
            if run["id"] not in offsets and not raw:
                attempt = f", attempt {run['attempt']}, {run['agent']}" if run["agent"] else ""
                show(f"── {run['stage']}{attempt} · {run['id']} · {run['started_at']}")
            offsets[run["id"]] = _print_from(state["card_id"], run["id"], offsets.get(run["id"], 0), raw)
            if run["outcome"]:
                finished.add(run["id"])
                if not raw:
                    show(f"── {run['outcome']}\n")
        wait = state["wait"]
        if wait and wait["text"] != told and (follow or not runs) and wait["text"] != "Waiting for a worker":
            tell(told := wait["text"])
        at_rest = state["done"] or (wait and wait["cause"] in NEEDS_A_PERSON)
        if not follow or ((only or at_rest) and len(finished) == len(runs)):
            return
        time.sleep(POLL_SECONDS)


def _chosen(runs: list[dict[str, Any]], only: str | None) -> list[dict[str, Any]]:
    if only is None:
        return runs
    if chosen := runs[-1:] if only == "last" else [run for run in runs if run["id"] == only]:
        return chosen
    raise HelixError(f'the card has no run "{only}"', "without --run, each run's id heads its transcript")


def _print_from(card: str, run: str, offset: int, raw: bool) -> int:
    while (piece := keep_calling("transcripts.piece", card=card, run=run, offset=offset, raw=raw))["text"]:
        show(piece["text"], end="")
        offset = piece["offset"]
    return offset
