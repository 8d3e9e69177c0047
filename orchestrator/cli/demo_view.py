"""What the demo shows: the cards' changes, and their timings."""

from collections.abc import Callable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator.cli.board_text import Json
from orchestrator.cli.output import one_line, tell


def telling_changes() -> Callable[[Json], None]:
    """For where the board cannot be redrawn in place: each change is a line."""
    seen: dict[str, str] = {}

    def tell_changes(board: Json) -> None:
        for card in board["cards"]:
            line = f"#{card['task_number']} {card['name']}: {card['status']}"
            line += f"  ⏳ {card['queue_reason']}" if "queue_reason" in card else ""
            if seen.get(card["id"]) != line:
                seen[card["id"]] = line
                tell(line)

    return tell_changes


def show_timings(cards: list[tuple[Json, Json]]) -> None:
    table = Table("card", box=box.SIMPLE_HEAD, caption="seconds; attempts are spec + implementation")
    for name in ("attempts", "working", "review", "queued"):
        table.add_column(name, justify="right")
    for card, progress in cards:
        phases = (progress["specification"], progress["implementation"])
        seconds = (
            sum(phase[f"{kind}_seconds"] for phase in phases) for kind in ("working", "review", "queued")
        )
        attempts = " + ".join(str(phase["attempts"]) for phase in phases)
        table.add_row(
            Text(one_line(f"#{card['task_number']} {card['name']}")), attempts, *(f"{s:.1f}" for s in seconds)
        )
    Console().print(table)
