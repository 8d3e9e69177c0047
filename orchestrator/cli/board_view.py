"""The board as columns, redrawn in place on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from orchestrator.cli.board_text import ICONS, Json, age, calls_for_you, column_heading, lanes_line
from orchestrator.cli.output import one_line

FRAME_LINES = 8
CARD_LINES = 2
# The column tells the stage, and a whole status does not fit in a quarter of 80 characters.
_WORDS = {
    "spec_generation": "writing",
    "spec_review": "to review",
    "spec_failed": "failed",
    "implementation": "working",
    "implementation_review": "to review",
    "implementation_failed": "failed",
}
_RUN_WORDS = {"review": "reviewing", "land": "landing"}
Draw = Callable[[Json], None]


@contextmanager
def watching(elsewhere: Draw, *, stderr: bool = False) -> Iterator[Draw]:
    console = Console(stderr=stderr)
    if not console.is_terminal:
        yield elsewhere
        return
    with Live(console=console, auto_refresh=False) as live:
        yield lambda board: live.update(columns(board, console.height), refresh=True)


def columns(board: Json, height: int) -> Table:
    project = board["project"]
    caption = Text(
        "\n".join(map(one_line, [f"{project['name']}: {lanes_line(project)}", *project["pauses"]]))
    )
    table = Table(box=box.ROUNDED, expand=True, padding=(0, 0, 0, 1), caption=caption)
    members = {name: [card for card in board["cards"] if card["column"] == name] for name in ICONS}
    for cards in members.values():
        cards.sort(key=_urgency)
    members["done"].sort(key=lambda card: card["updated_at"], reverse=True)
    if not members["pull_request"]:
        del members["pull_request"]
    room = max((height - FRAME_LINES - len(project["pauses"])) // CARD_LINES, 1)
    cells = []
    for name, cards in members.items():
        heading = column_heading(project, name, len(cards), "\n")
        # Rich aligns headings at the bottom.
        table.add_column(heading if "\n" in heading else f"{heading}\n", ratio=1, no_wrap=True)
        more = [Text(f"and {len(cards) - room} more", "dim")] if len(cards) > room else []
        cells.append(Group(*(_card(card, board["now"]) for card in cards[:room]), *more))
    table.add_row(*cells)
    return table


def _urgency(card: Json) -> tuple[bool, bool, bool]:
    """Where a column is cut short, what runs or needs a person stays in sight."""
    return "run" not in card and not calls_for_you(card), "queue_reason" in card, card["status"] == "backlog"


def _card(card: Json, now: str) -> Text:
    text = Text(f"#{card['task_number']} ", no_wrap=True, overflow="ellipsis")
    text.append("New " * ("new" in card), "cyan").append(one_line(card["name"]))
    said = card.get("question") or card.get("status_line", "")
    if calls_for_you(card):
        text.append(f"\n? {one_line(said) or 'waits for you'}", "yellow")
    elif reason := card.get("queue_reason"):
        brief = one_line(reason).replace("Waiting for dependency", "after", 1).removeprefix("Waiting for ")
        text.append(f"\n⏳ {brief}", "yellow")
    elif (status := card["status"]) != "done":
        color = "red" if status.endswith("_failed") else "green" if "run" in card else "magenta"
        word = _RUN_WORDS.get(card.get("run", {}).get("stage")) or _WORDS.get(status, status)
        text.append(f"\n{'▶' if 'run' in card else '·'} {word} {age(card, now).split()[0]}", color)
        text.append(f" {one_line(said)}" if said else "", "dim")
    return text
