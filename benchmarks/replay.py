"""Replay of a long log beside the `eventsourcing` library, and each command on one card of that log."""

import os
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate

from benchmarks import Row
from benchmarks.history import PROJECT, add_backlog, write_history
from benchmarks.one_card import on_one_card
from benchmarks.timing import helix, medians
from events import log
from orchestrator.domain.board import fold
from orchestrator.domain.memory import MemoryBoard
from orchestrator.operations.engine import Engine
from orchestrator.operations.naming import find_project
from orchestrator.settings import Settings
from tests.harness import HELIX, Site

EVENTS = int(os.environ.get("BENCH_EVENTS", 1_000_000))
FEW_CARDS, CARDS = 100, EVENTS // 10
ROUNDS = 3
COMMAND_ROUNDS = 5


class PeerCard(Aggregate):
    class Moved(Aggregate.Event):
        column: str
        actor: str
        note: str


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sites, written = {}, {}
        for events in (1000, EVENTS // 10, EVENTS):
            site = sites[events] = stack.enter_context(closing(Site(Path(folder, str(events)))))
            site.home.create()
            written[events] = write_history(site.home.database, site.repo, events)
            engine = stack.enter_context(closing(Engine(site.home, Settings())))
        peer = _peer(Path(folder, "peer.db"))
        before_the_end = ("replay", "--project", PROJECT, "--at", EVENTS - 1000, "--json")
        contenders = {
            "fold": lambda: _fold(engine),
            "at": lambda: helix(site, *before_the_end),
            "check": lambda: helix(site, "replay", "--check"),
            "peer": peer,
        }
        folded, at, check, theirs = (EVENTS * 1000 / taken for taken in medians(contenders, ROUNDS).values())
        measure = f"read, decode and fold {EVENTS:,} events, against eventsourcing"
        yield Row(measure, folded, "/s", theirs, 3, True)
        yield Row("`helix replay --at --json`, which folds only the cards that differ", at, "/s", theirs)
        yield Row("`helix replay --check`, which also writes and compares every row", check, "/s", theirs)
        small, large = (_peak_megabytes(sites[events]) for events in (EVENTS // 10, EVENTS))
        yield Row("its peak memory, against a tenth of the events", large, "MB", small, 1.5)

        last_cards = {}
        for events, cards in ((1000, FEW_CARDS), (EVENTS, CARDS)):
            with closing(Engine(sites[events].home, Settings(), durable=False)) as filling:
                last_cards[sites[events]] = add_backlog(filling, PROJECT, cards - written[events])
            sites[events].serve()
        boards = f", {CARDS:,} cards and {EVENTS:,} events against {FEW_CARDS}"
        yield from on_one_card(last_cards, COMMAND_ROUNDS, boards)


def _fold(engine: Engine) -> None:
    with engine.read() as board:
        past = MemoryBoard()
        for page in log.facts(board.db, project_id=find_project(board, PROJECT, None).id):
            fold(past, page)
    assert sum(card.version for card in past.cards.values()) >= EVENTS - 2


def _peak_megabytes(site: Site) -> float:
    """A small parent keeps our own memory out of the figure."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [str(Path(HELIX).with_name("python")), "-c", script, HELIX, "replay", "--check"]
    return int(subprocess.check_output(command, env=site.environment).split()[-1]) / 1024


def _peer(path: Path) -> Callable[[], None]:
    """Events of about 200 bytes, ten to a stream, read by the page and folded."""
    app = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)})
    streams = [uuid.uuid4() for _ in range(EVENTS // 10)]
    fields = {"column": "doing", "actor": "agent-1", "note": "x" * 140}
    for version in range(10):
        at = PeerCard.Moved.create_timestamp()
        app.events.put(
            [
                PeerCard.Moved(originator_id=s, originator_version=version, timestamp=at, **fields)
                for s in streams
            ]
        )

    def replay() -> None:
        columns, start = {}, 1
        while page := app.recorder.select_notifications(start, 2000):
            for notification in page:
                columns[notification.originator_id] = app.mapper.to_domain_event(notification).column
            start = page[-1].id + 1
        assert len(columns) == len(streams)

    return replay
