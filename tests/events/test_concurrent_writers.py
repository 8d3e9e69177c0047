"""Many writers and a follower at once."""

import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from events import cards as facts
from events import log
from events.config import Limits, ProjectConfig, RepositoryConfig
from events.projects import ProjectConfigured, ProjectPaused
from events.values import Outcome, Spec
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.operations import applying, cards, organizations, runs
from orchestrator.operations.following import following
from orchestrator.operations.registry import Call
from orchestrator.operations.retrying import retrying
from orchestrator.projections import queries, rebuild
from tests.events.writer import work
from tests.harness import eventually

CARDS_EACH = int(os.environ.get("HELIX_TEST_CARDS", 5))


def on_postgres(test):
    only = pytest.mark.parametrize("each_database_url", ["postgres"], indirect=True)
    return pytest.mark.outside(only(test))


def add_project(engine, name):
    config = ProjectConfig(
        name, repositories=(RepositoryConfig(f"/{name}", "main"),), limits=Limits(review=0)
    )
    with engine.write() as transaction:
        transaction.append(name, 1, name, ProjectConfigured(config), "user:tester")


def create(engine, title, project, **options):
    return cards.create(Call(engine, "user:tester"), Draft(title), project, **options)


def whole_log(engine):
    """Checked: no gap, no time that falls, no cause that comes later, and projections that equal it."""
    with engine.database.reading() as db:
        events = list(log.read(db))
    assert [each.position for each in events] == list(range(1, len(events) + 1))
    assert all(first.at <= second.at for first, second in itertools.pairwise(events))
    assert all(each.cause is None or 0 < each.cause < each.position for each in events)
    assert rebuild.check(engine.database) == (len(events), None)
    return events


def of_type(events, kind):
    return [each for each in events if isinstance(each.event, kind)]


def most_runs_at_once(events):
    steps = {facts.RunDispatched: 1, facts.RunEnded: -1}
    return max(itertools.accumulate(steps.get(type(each.event), 0) for each in events))


def in_threads(*tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


@contextmanager
def deciding(engine, decide, **options):
    """Another thread is in the middle of a write for the length of the block, and then ends it."""
    begun, go_on = threading.Event(), threading.Event()

    def write():
        with engine.write(**options) as transaction:
            decided = decide(transaction)
            begun.set()
            go_on.wait()
        return decided

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(write)
        try:
            eventually(lambda: begun.is_set() or future.done())
            yield future
        finally:
            go_on.set()
    future.result()


@on_postgres
def test_sixteen_processes_write_to_one_project(engine):
    followed = []
    arguments = [engine.home.root, engine.settings.database_url, str(CARDS_EACH)]
    with following(engine, followed.extend, after=0):
        command = [sys.executable, Path(__file__).with_name("writer.py"), *arguments]
        made = subprocess.check_output(command, text=True).split()
        events = whole_log(engine)
        eventually(lambda: len(followed) >= len(events))

    assert followed == events
    assert len(made) == 16 * CARDS_EACH
    for kind in (facts.CardCreated, facts.RunClaimed, facts.SpecWritten):
        assert sorted(each.stream for each in of_type(events, kind)) == sorted(made)
    assert [each.event.number for each in of_type(events, facts.CardCreated)] == list(range(1, len(made) + 1))
    assert most_runs_at_once(events) == Limits().planning


def test_writers_to_many_projects_share_the_workers_and_leave_no_card_behind(engine):
    engine.workers, names, followed, later = Room(2, 2), [f"p{n}" for n in range(6)], [], []
    for name in names:
        add_project(engine, name)
    engine.committed = later.extend

    with following(engine, followed.extend, after=0):
        made = in_threads(*(lambda name=name: work(engine, name, name, CARDS_EACH) for name in names))

        def drained():
            # What was dispatched after its project had been passed over as busy is in nobody's hands.
            with engine.read() as board:
                left = queries.with_runs(board)
            for card in left:
                finish(engine, card)
            return len(of_type(followed, facts.SpecWritten)) == len(names) * CARDS_EACH

        eventually(drained)
        events = whole_log(engine)
        eventually(lambda: followed == events)

    assert most_runs_at_once(events) == 2
    created = of_type(events, facts.CardCreated)
    assert sorted(each.stream for each in created) == sorted(itertools.chain(*made))
    assert sorted(each.event.number for each in created) == list(range(1, len(created) + 1))


def finish(engine, card):
    runs.claim(engine, card.id, card.run.id, "worker")
    ended = facts.RunEnded(card.run.id, Outcome.SUCCEEDED)
    runs.finish(engine, card.id, Ending(ended, facts.SpecWritten(Spec("r", "d", "t"))))


def running(engine):
    with engine.read() as board:
        return {card.name: card for card in queries.with_runs(board)}


def test_a_name_that_many_ask_for_at_once_is_given_once(engine, tmp_path):
    call, text = Call(engine, "user:tester"), "{kind: Project, metadata: {name: new}, spec: {}}"
    applied = in_threads(*[lambda: applying.apply(call, text, "new.yaml", str(tmp_path))] * 4)
    in_threads(*[lambda: organizations.create_key(call)] * 4)

    assert len({each["project_id"] for each in applied}) == 1
    with engine.read() as board:
        assert len(board.directory().keys) == 4
    whole_log(engine)


@on_postgres
def test_a_slow_decision_holds_up_no_other_project_and_its_events_are_not_skipped(engine):
    engine.workers, followed = Room(8, 2), []
    add_project(engine, "other")

    def decide(transaction):
        card = add_card(transaction, transaction.board.project("prj"), Draft("slow"), "user:slow")
        transaction.record(card, [facts.CardStarted()], "user:slow", transaction.last)
        return card

    with following(engine, followed.extend):
        with deciding(engine, decide) as slow:
            quick = create(engine, "quick", "other", start=True)
            eventually(lambda: len(followed) == 3)
        eventually(lambda: len(followed) == 6)

    assert followed == whole_log(engine)[2:]
    created, started, dispatched = followed[3:]
    assert (started.cause, dispatched.cause) == (created.position, started.position)
    assert (slow.result().number, quick["task_number"]) == (1, 2)
    assert slow.result().run.position == dispatched.position


@on_postgres
def test_a_write_that_fails_uses_up_no_card_number(engine):
    with pytest.raises(ZeroDivisionError), engine.write() as transaction:
        add_card(transaction, transaction.board.project("prj"), Draft("never"), "user")
        raise ZeroDivisionError
    assert create(engine, "a", "prj")["task_number"] == 1


@on_postgres
def test_a_project_that_was_busy_when_a_worker_came_free_gets_it_afterwards(engine):
    engine.workers = Room(1, 0)
    add_project(engine, "other")
    create(engine, "first", "prj", start=True)
    create(engine, "second", "other", start=True)

    with deciding(engine, lambda transaction: transaction.board.project("other"), pull=False):
        finish(engine, running(engine)["first"])
        assert not running(engine)

    eventually(lambda: "second" in running(engine))
    whole_log(engine)


@on_postgres
def test_a_scheduler_that_needs_a_busy_project_waits_without_holding_up_a_third(
    engine, monkeypatch, postgres
):
    for name in ("other", "third"):
        add_project(engine, name)

    def schedule(decision, room, short):
        if "prj" in decision.before:
            for name in ("prj", "other"):
                card = add_card(decision, decision.board.project(name), Draft(name), "scheduler")
                decision.board.heads(card.project_id)
        return []

    monkeypatch.setattr("orchestrator.operations.engine.schedule", schedule)
    with ThreadPoolExecutor(1) as pool:
        with deciding(engine, lambda transaction: transaction.board.project("other")):
            reaching = pool.submit(create, engine, "reaching", "prj")
            eventually(lambda: postgres.ask("SELECT 1 FROM pg_locks WHERE NOT granted"))
            create(engine, "meanwhile", "third")
        reaching.result()

    names = [each.event.name for each in of_type(whole_log(engine), facts.CardCreated)]
    assert names == ["meanwhile", "reaching", "prj", "other"]


@on_postgres
def test_two_writes_that_take_two_projects_in_opposite_orders_both_succeed(engine):
    add_project(engine, "other")
    both_hold_one, tries = threading.Barrier(2), []

    @retrying
    def pause(first, second):
        with engine.write() as transaction:
            transaction.record(transaction.board.project(first), [ProjectPaused(first)], "user")
            tries.append(first)
            if tries.count(first) == 1:
                both_hold_one.wait()
            transaction.record(transaction.board.project(second), [ProjectPaused(first)], "user")

    in_threads(lambda: pause("prj", "other"), lambda: pause("other", "prj"))

    assert len(tries) >= 3
    assert len(of_type(whole_log(engine), ProjectPaused)) == 4
    assert engine.database.write_error is None


def test_a_rebuild_loses_no_write_and_shows_no_reader_an_empty_board(engine):
    engine.workers = Room(8, 2)
    create(engine, "a", "prj")
    done = threading.Event()

    def write():
        try:
            return work(engine, "w", "prj", 10)
        finally:
            done.set()

    def keep_rebuilding():
        while not done.wait(0.01):
            rebuild.replace(engine.database)

    with engine.read() as before:
        log.head(before.db)
        made, _ = in_threads(write, keep_rebuilding)
        rebuild.replace(engine.database)
        assert [card.name for card in queries.cards_of(before, "prj")] == ["a"]
    assert len(of_type(whole_log(engine), facts.SpecWritten)) == len(made)
