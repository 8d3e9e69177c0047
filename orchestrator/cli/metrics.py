"""`helix metrics`."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.moments import Moment
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show, show_json
from orchestrator.cli.usage import aligned, cost_text
from orchestrator.domain.times import span
from orchestrator.domain.wording import counted

BAR_WIDTH = 30
FLOW_ROWS = 8


@click.command()
@project_option
@click.option(
    "--since", type=Moment(), help='From this time, such as "24h", or this position.  [default: 30d]'
)
@click.option("--graph", is_flag=True, help="Show instead which unfinished cards depend on which.")
@json_option
def metrics(project: str | None, since: dict[str, int] | None, graph: bool, as_json: bool) -> None:
    """Show cumulative flow, lead time, throughput, time lost waiting, and cost by day."""
    if graph and since:
        raise click.UsageError("--graph shows the present, so it takes no --since")
    operation, text = ("metrics.graph", _graph) if graph else ("metrics.flow", _flow)
    arguments: Json = {"project": project} if graph else {"project": project, "since": since}
    if as_json:
        show_json(call_for_json(operation, **arguments))
    else:
        show("\n".join(text(call(operation, **arguments))))


def _flow(flow: Json) -> Iterator[str]:
    lead, throughput, cost = flow["lead_time"], flow["throughput"], flow["cost"]
    seconds = (datetime.fromisoformat(flow["to"]) - datetime.fromisoformat(flow["from"])).total_seconds()
    step_seconds = throughput["step_seconds"]
    clock_width = 19 if step_seconds < 60 else 16
    step_width = 10 if step_seconds >= 86_400 else clock_width

    def when(stamp: str, width: int = clock_width) -> str:
        return stamp[:width].replace("T", " ")

    yield f"{one_line(flow['project'])}: the last {span(seconds)}, from {when(flow['from'])} UTC"
    times, columns = flow["cumulative_flow"]["at"], flow["cumulative_flow"]["columns"]
    samples = sorted({(len(times) - 1) * row // FLOW_ROWS for row in range(FLOW_ROWS + 1)})
    rows = [[when(times[n]), *(f"{counts[n]:,}" for counts in columns.values())] for n in samples]
    yield from ("", "Cumulative flow", *_table([["", *columns], *rows]))
    if count := throughput["cards"]:
        median, slow = span(lead["median_seconds"]), span(lead["p90_seconds"])
        yield from ("", f"Lead time: median {median}, 90th percentile {slow}")
        rate = f", {throughput['cards_per_day']:,.1f} a day" if seconds >= 86_400 else ""
        yield from ("", f"Throughput: {counted(count, 'card')}{rate}")
        steps = (step for step in throughput["steps"] if step["cards"])
        yield from _bars(
            [(when(step["at"], step_width), f"{step['cards']:,}", step["cards"]) for step in steps]
        )
        yield from ("", f"Time lost waiting, beside {span(flow['running_seconds'])} in runs")
        yield from _bars(
            [(lost["label"], span(lost["seconds"]), lost["seconds"]) for lost in flow["time_lost"]]
        )
    else:
        yield from ("", "No card has finished in that time, so there is no lead time or throughput yet.")
    if cost["days"]:
        yield from ("", f"Cost: {cost_text(cost['total'])}")
        yield from _bars([(day["day"], cost_text(day), day["cost_usd"] or 0) for day in cost["days"]])
        if runs := cost["total"]["unpriced_runs"]:
            yield f"  {runs:,} of {cost['total']['runs']:,} runs reported no cost."
    else:
        yield from ("", "No run of an agent has ended in that time, so nothing was spent.")


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]


def _bars(rows: Sequence[tuple[str, str, float]]) -> Iterator[str]:
    most = max((value for _, _, value in rows), default=0) or 1
    for line, (_, _, value) in zip(_table([row[:2] for row in rows]) if rows else (), rows, strict=True):
        yield f"{line}  {'█' * round(value / most * BAR_WIDTH)}".rstrip()


def _graph(graph: Json) -> Iterator[str]:
    names = {
        card["id"]: one_line(f"#{card['number']} {card['name']} ({card['status']})")
        for card in graph["cards"]
    }
    if not names:
        yield "No unfinished card depends on another."
    for card in sorted(graph["cards"], key=lambda card: card["depth"]):
        if card["depends_on"]:
            yield names[card["id"]]
            yield from (f"  needs {names[other]}" for other in card["depends_on"])
    if not graph["whole"]:
        yield f"Only the first {len(names)} cards are shown."
