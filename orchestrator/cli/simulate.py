"""`helix simulate`."""

import os
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from orchestrator.cli.client import local_engine
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show, show_json
from orchestrator.domain.times import span
from orchestrator.domain.wording import counted
from orchestrator.home import Home

if TYPE_CHECKING:
    from orchestrator.simulation.comparison import Comparison

TEXT_WIDTH = 100


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    from orchestrator.domain.card import Lane

    limits: dict[str, int] = {}
    for text in given:
        lane, _, number = (part.strip() for part in one_line(text).lower().partition("="))
        if lane not in set(Lane):
            raise click.BadParameter(f'there is no lane "{lane}"; the lanes are {", ".join(Lane)}')
        if not number.isdecimal() or len(number) > 9:
            raise click.BadParameter(f"{lane} needs a whole number, as in {lane}=6; 0 is unlimited")
        if limits.setdefault(lane, int(number)) != int(number):
            raise click.BadParameter(f"{lane} is given two limits")
    return limits


@click.command()
@project_option
@click.option(
    "--wip",
    "limits",
    metavar="LANE=N",
    multiple=True,
    callback=_limits,
    help="Another limit for a lane; 0 is unlimited. May be repeated.",
)
@click.option("--workers", type=click.IntRange(min=1), help="Default: as many as the log shows.")
@json_option
def simulate(project: str | None, limits: dict[str, int], workers: int | None, as_json: bool) -> None:
    """Run a project's history again under other limits. It writes nothing.

    With no limits given, it shows how closely the simulation follows what happened.
    """
    import msgspec

    from orchestrator.operations.naming import find_project
    from orchestrator.simulation.comparison import compare

    with local_engine(Home.from_environment().root).read() as board:
        comparison = compare(board.db, find_project(board, project, os.getcwd()).id, limits, workers)
    if as_json:
        show_json(msgspec.json.format(msgspec.json.encode(comparison)))
        return
    name = one_line(comparison.project)
    if not comparison.cards:
        show(f'"{name}" has no finished card to simulate yet')
        return
    show(f"{name}: {counted(comparison.cards, 'finished card')}\n")
    for label, recorded, simulated in _rows(comparison):
        show(f"{label:<32}{recorded:>14}{simulated:>14}".rstrip())
    show("\nIt assumes:")
    for assumption in comparison.assumptions:
        show(textwrap.fill(assumption, TEXT_WIDTH, initial_indent="  - ", subsequent_indent="    "))


def _rows(comparison: "Comparison") -> Iterator[tuple[str, str, str]]:
    from orchestrator.domain.card import Lane
    from orchestrator.simulation.measures import reason_label

    sides = comparison.recorded, comparison.simulated
    was, would = (side.figures for side in sides)
    assert was and would
    yield "", "recorded", "simulated"
    for lane in Lane:
        before, after = (str(getattr(side.wip_limits, lane) or "none") for side in sides)
        yield f"Limit on {lane}", before, after
    yield "Workers", str(sides[0].workers), str(sides[1].workers)
    yield "", "", ""
    yield "Lead time, median", span(was.lead_median_seconds), span(would.lead_median_seconds)
    yield "Lead time, 90th percentile", span(was.lead_p90_seconds), span(would.lead_p90_seconds)
    yield "Throughput, cards a day", f"{was.cards_per_day:,.1f}", f"{would.cards_per_day:,.1f}"
    yield "Total time", span(was.total_seconds), span(would.total_seconds)
    yield "", "", ""
    yield "Time in runs, over all cards", span(was.running_seconds), span(would.running_seconds)
    if reasons := was.lost_seconds | would.lost_seconds:
        yield "Time lost waiting for", "", ""
    for reason in reasons:
        before, after = (
            span(f.lost_seconds[reason]) if reason in f.lost_seconds else "-" for f in (was, would)
        )
        yield f"  {reason_label(reason)}", before, after
