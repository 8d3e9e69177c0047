import re
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from events import cards as facts
from events import log
from events.config import Budget
from events.projects import ProjectConfigured
from events.values import Outcome, Priority, Spec, Usage
from orchestrator.domain.drafts import Draft
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.operations import cards, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.projections import queries, rebuild, tables
from orchestrator.projections.tables import Chore


@pytest.fixture
def call(engine):
    engine.workers = Room(8, 2)
    return Call(engine, "user:tester")


def write_spec(call):
    card = cards.create(call, Draft("a"), "prj", start=True)
    run_id = card["run"]["id"]
    runs.claim(call.engine, card["id"], run_id, "worker")
    ended = facts.RunEnded(run_id, Outcome.SUCCEEDED, usage=Usage(100, cost_usd=1.0))
    runs.finish(call.engine, card["id"], Ending(ended, facts.SpecWritten(Spec("r", "d", "t"))))
    return card["id"]


def test_a_new_project_equals_its_rebuild(engine):
    assert rebuild.check(engine.database) == (1, None)


@pytest.mark.parametrize("table", tables.TABLES, ids=str)
def test_projections_that_were_dropped_are_rebuilt_on_opening(engine, call, table):
    first = write_spec(call)
    cards.create(call, Draft("b", depends_on=(first,)), "prj")
    with engine.database.writing() as db:
        before = [db.execute(each.select()).all() for each in tables.TABLES]
        table.drop(db)

    with closing(Engine(engine.home, engine.settings)) as again, again.database.reading() as db:
        assert [db.execute(each.select()).all() for each in tables.TABLES] == before


def test_a_card_parked_by_its_budget_still_has_its_old_worktree_cleared(engine, call):
    with engine.write() as transaction:
        project = transaction.board.project("prj")
        config = replace(project.config, budget=Budget(card_tokens=50))
        transaction.record(project, [ProjectConfigured(config)], "user")
    card_id = write_spec(call)

    cards.move(call, card_id, "backlog")
    cards.start(call, card_id)

    with engine.read() as board:
        needed = {chore for chore in Chore if queries.needing(board, chore)}
    assert needed == {Chore.BUDGET, Chore.CLEAR}


@contextmanager
def selects():
    seen = {}

    def note(connection, cursor, statement, parameters, context, many):
        if "SELECT" in statement:
            seen[statement] = parameters

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)


@pytest.mark.parametrize("each_database_url", ["sqlite"], indirect=True)
def test_no_command_or_chore_scans_the_cards_or_the_log(engine, call):
    with selects() as statements:
        first = write_spec(call)
        cards.create(call, Draft("b", depends_on=(first,)), "test", start=True)
        cards.judge(call, "1")
        cards.stop(call, first)
        cards.move(call, first, "done")
        runs.wake(engine)
        with engine.read() as board:
            queries.next_wake(board)
            queries.with_runs(board)
            board.keyed("prj", "key"), board.titled("prj", "title"), board.next_number()
            for chore in Chore:
                queries.needing(board, chore)

    with engine.database.reading() as db:
        steps = {
            (row.detail, statement)
            for statement, parameters in statements.items()
            for row in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
        }
    assert len(statements) > 10
    for detail, statement in steps:
        if re.match(r"SCAN (cards|events|dependencies|congestion)", detail):
            # The last event is read from the table's end, and that index holds only the cards with a run.
            assert "position DESC\n LIMIT" in statement or "cards_by_run" in detail, (detail, statement)
        assert not detail.endswith("cards_by_status (project_id=?)"), (detail, statement)


def test_any_text_is_kept_and_found_as_it_was_given(engine):
    texts = ["a\0b", "a\x01\x01b", "a\x01\x02b", "a b", "ab", "é%s:x\\", "\U0001f600" * 500]
    with engine.write() as transaction:
        for number, text in enumerate(texts, 1):
            created = facts.CardCreated("prj", number, text, text, Priority.LOW, "task", key=text)
            transaction.append(f"spt_{number}", 1, "prj", created, f"user:{text}")

    rebuild.replace(engine.database)
    assert rebuild.check(engine.database)[1] is None
    with engine.read() as board:
        assert [board.keyed("prj", text).name for text in texts] == texts
        assert [each.actor for each in log.read(board.db, after=1)] == [f"user:{text}" for text in texts]
        assert len(queries.cards_beginning(board, "spt_", 100)) == len(texts)
        assert not queries.projects_named(board, "\0") and not list(log.read(board.db, after=2**62))
