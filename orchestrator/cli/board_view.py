"""The board as columns, redrawn in place on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from orchestrator.cli.board_text import ICONS, Json, age, column_heading, lanes_line
from orchestrator.cli.output import one_line

FRAME_LINES = 7
Draw = Callable[[Json], None]


@contextmanager
def watching(elsewhere: Draw, *, stderr: bool = False) -> Iterator[Draw]:
    console = Console(stderr=stderr)
    if not console.is_terminal:
        yield elsewhere
        return
    with Live(console=console, auto_refresh=False) as live:
        yield lambda board: live.update(_columns(board, console.height), refresh=True)


def _columns(board: Json, height: int) -> Table:
    project = board["project"]
    caption = Text(
        "\n".join(map(one_line, [f"{project['name']}: {lanes_line(project)}", *project["pauses"]]))
    )
    table = Table(box=box.ROUNDED, expand=True, caption=caption)
    members = {name: [card for card in board["cards"] if card["column"] == name] for name in ICONS}
    members["done"].sort(key=lambda card: card["updated_at"], reverse=True)
    if not members["pull_request"]:
        del members["pull_request"]
    room = max((height - FRAME_LINES - len(project["pauses"])) // 2, 1)
    cells = []
    for name, cards in members.items():
        table.add_column(column_heading(project, name, len(cards)), ratio=1, no_wrap=True)
        more = [Text(f"and {len(cards) - room} more", "dim")] if len(cards) > room else []
        cells.append(Group(*(_card(card, board["now"]) for card in cards[:room]), *more))
    table.add_row(*cells)
    return table


def _card(card: Json, now: str) -> Text:
    text = Text(f"#{card['task_number']} {one_line(card['name'])}", no_wrap=True, overflow="ellipsis")
    if reason := card.get("queue_reason"):
        text.append(f"\n⏳ {one_line(reason).removeprefix('Waiting for ')}", "yellow")
    elif (status := card["status"]) != "done":
        color = "red" if status.endswith("_failed") else "green" if "run" in card else "magenta"
        text.append(f"\n{'▶' if 'run' in card else '·'} {status} {age(card, now)}", color)
    return text
