"""An autopilot run's live view on a terminal. Progress lines scroll by above it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from orchestrator.cli.board_text import Json, usage_text
from orchestrator.cli.output import one_line
from orchestrator.domain.times import span


@contextmanager
def live_view() -> Iterator[Callable[[Json], None]]:
    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as live:
        yield lambda run: live.update(Group(_table(run), _totals(run)), refresh=True)


def _totals(run: Json) -> Text:
    """Not the table's caption: after a full line, the terminal's echo of Ctrl-C would wrap."""
    totals = f"{span(run['seconds'])} · {run['completed_cycles']} completed · {usage_text(run['usage'])}"
    return Text(f"{one_line(run['waiting'])}\n{totals}" if run["waiting"] else totals)


def _table(run: Json) -> Table:
    table = Table(box=box.ROUNDED, expand=True)
    table.add_column("card", ratio=2, no_wrap=True)
    table.add_column("doing", ratio=3, no_wrap=True)
    for name in ("for", "tokens", "cost"):
        table.add_column(name, justify="right", no_wrap=True)
    for card in run["held"]:
        usage = card["usage"]
        table.add_row(
            Text(one_line(f"#{card['number']} {card['name']}")),
            Text(one_line(card["reason"]).removeprefix("Running: "), "yellow" if card["cause"] else "green"),
            span(card["seconds"]),
            f"{usage['input_tokens'] + usage['output_tokens']:,}",
            "–" if usage["cost_usd"] is None else f"${usage['cost_usd']:.2f}",
        )
    return table
