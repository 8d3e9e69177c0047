"""`helix usage`."""

from collections.abc import Sequence

import click

from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.moments import Moment
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show, show_json
from orchestrator.domain.wording import clipped

LABEL_CHARACTERS = 48
_COUNTS = {"RUNS": "runs", "INPUT": "input_tokens", "CACHED": "cached_tokens", "OUTPUT": "output_tokens"}


@click.command()
@click.option(
    "--by",
    type=click.Choice(["card", "stage", "agent", "day"], case_sensitive=False),
    default="card",
    show_default=True,
    help="What each row stands for. Days are in UTC.",
)
@click.option("--since", type=Moment(), help='After this position, or from this time, such as "24h".')
@project_option
@json_option
def usage(by: str, since: dict[str, int] | None, project: str | None, as_json: bool) -> None:
    """Add up the tokens and dollars of finished runs."""
    if as_json:
        show_json(call_for_json("spending.usage", by=by, since=since, project=project))
    else:
        show(_table(call("spending.usage", by=by, since=since, project=project)))


def _table(page: Json) -> str:
    by, total = page["by"], page["total"]
    if not page["rows"]:
        return "No run of an agent has ended in that time."
    rows = [
        [by.upper(), *_COUNTS, "COST"],
        *([_label(row, by), *_figures(row)] for row in page["rows"]),
        ["Total", *_figures(total)],
    ]
    lines = aligned(rows)
    if unpriced := total["unpriced_tokens"]:
        lines += ["", f"{unpriced:,} tokens have no cost: their agent reported none, and had no `prices`."]
    elif total["unpriced_runs"] and total["cost_usd"] is not None:
        lines += ["", f"{total['unpriced_runs']:,} of {total['runs']:,} runs reported no usage."]
    return "\n".join(lines)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Labels to the left, and figures to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows]


def _label(row: Json, by: str) -> str:
    text = one_line(f"#{row['number']} {row['name']}" if by == "card" else row[by])
    return clipped(text, LABEL_CHARACTERS)


def cost_text(row: Json) -> str:
    at_least = "≥ " if row["unpriced_runs"] else ""
    return "unknown" if row["cost_usd"] is None else f"{at_least}${row['cost_usd']:,.4f}"


def _figures(row: Json) -> list[str]:
    return [*(f"{row[key]:,}" for key in _COUNTS.values()), cost_text(row)]
