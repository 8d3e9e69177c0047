"""What the demo shows: the moving board, and the timings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from orchestrator.cli.board_text import Json, lanes_line
from orchestrator.cli.output import one_line, tell

COLUMNS = ("backlog", "planning", "implementation", "done")


@contextmanager
def watching() -> Iterator[Callable[[Json], None]]:
    """On a terminal the board is redrawn in place. Elsewhere each change is a line."""
    console = Console(stderr=True)
    if console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            yield lambda board: live.update(_columns(board), refresh=True)
        return
    seen: dict[str, str] = {}

    def tell_changes(board: Json) -> None:
        for card in board["cards"]:
            line = f"#{card['task_number']} {card['name']}: {card['status']}"
            line += f"  ⏳ {card['queue_reason']}" if "queue_reason" in card else ""
            if seen.get(card["id"]) != line:
                seen[card["id"]] = line
                tell(line)

    yield tell_changes


def _columns(board: Json) -> Table:
    table = Table(box=box.ROUNDED, expand=True, caption=lanes_line(board["project"]))
    members = {name: [card for card in board["cards"] if card["column"] == name] for name in COLUMNS}
    for name, cards in members.items():
        table.add_column(f"{name} ({len(cards)})", ratio=1)
    table.add_row(*(Group(*map(_card, cards)) for cards in members.values()))
    return table


def _card(card: Json) -> Text:
    text = Text(f"#{card['task_number']} {one_line(card['name'])}", no_wrap=True, overflow="ellipsis")
    if reason := card.get("queue_reason"):
        text.append(f"\n⏳ {one_line(reason).removeprefix('Waiting for ')}", "yellow")
    elif card["status"] != "done":
        text.append(f"\n{'▶' if 'run' in card else '·'} {card['status']}", "green")
    return text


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
