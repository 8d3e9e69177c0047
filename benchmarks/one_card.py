"""Each command on one card, on a large board against a small one."""

from collections.abc import Iterator, Mapping
from functools import partial

from benchmarks import Row
from benchmarks.history import PROJECT
from benchmarks.timing import SAME, helix, medians
from tests.harness import Site

COMMANDS = (
    "spectask get {done}",
    "spectask progress {done}",
    "spectask attachments {done}",
    "spectask diff {done}",
    "logs {done}",
    "replay {done}",
    "events --card {done}",
    "why {waiting}",
    f"spectask create --project {PROJECT} --prompt More",
    "spectask comment {waiting} Noted",
    "spectask label add {waiting} urgent",
    "spectask label remove {waiting} urgent",
    "spectask update {waiting} --priority high",
    "spectask attach {waiting} README.md",
    "spectask start {waiting}",
    "spectask stop {waiting}",
    "spectask move {waiting} done",
    "spectask archive {waiting}",
    "spectask delete -f {waiting}",
)
"""In an order that one card can go through."""


def on_one_card(last_cards: Mapping[Site, int], rounds: int, boards: str = "") -> Iterator[Row]:
    """Takes the smaller site first, and the number of each one's last card. Those near it must be waiting."""
    for command in COMMANDS:
        contenders = {
            site: partial(_next, site, iter([command.format(**cards) for cards in turns(last, rounds)]))
            for site, last in last_cards.items()
        }
        small, large = medians(contenders, rounds).values()
        yield Row(command.format(done="CARD", waiting="CARD") + boards, large, "ms", small, SAME)


def turns(last_card: int, rounds: int) -> list[dict[str, int]]:
    """Other cards for each round, since most changes can be made only once."""
    return [{"done": 20 + turn, "waiting": last_card - turn} for turn in range(rounds)]


def _next(site: Site, commands: Iterator[str]) -> None:
    helix(site, *next(commands).split())
