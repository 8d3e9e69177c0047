import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

from events import log
from events.database import FORMAT, MIGRATIONS, StoreError
from events.event import DECODERS, TYPES, Event, Recorded, UnknownEvent
from events.projects import ProjectPaused, ProjectResumed
from orchestrator.operations.engine import Engine

LIVE_TABLES = ("hosts", "parcels")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET actor = 'other'",
        "DELETE FROM events",
        "INSERT OR REPLACE INTO events SELECT * FROM events",
    ],
)
@pytest.mark.parametrize("each_database_url", ["sqlite"], indirect=True)
def test_the_database_itself_refuses_to_change_an_event(engine, statement):
    with closing(sqlite3.connect(engine.database.path)) as db:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            db.execute(statement)
        assert db.execute("SELECT actor FROM events").fetchall() == [("user:tester",)]


def test_a_stream_has_each_version_once_and_a_clash_stores_none_of_its_batch(engine):
    batch = [Recorded(position, "prj", 2, "prj", 0, "user", None, ProjectResumed()) for position in (2, 3)]
    with (
        pytest.raises(StoreError, match=r"that place is taken|events_by_stream"),
        engine.database.writing() as db,
    ):
        log.append(db, batch)
    with engine.database.reading() as db:
        assert log.head(db)[0] == 1


def test_times_never_fall_when_the_clock_is_set_back(engine):
    engine.clock = lambda: 5
    with engine.write() as transaction:
        transaction.record(transaction.board.project("prj"), [ProjectPaused("why")], "user")
    with engine.database.reading() as db:
        first, second = log.read(db)
    assert second.at == first.at


@pytest.fixture
def renamed_twice():
    class Renamed(Event, frozen=True):
        upgrades = (lambda old: {"second": old["first"]}, lambda old: {"third": old["second"]})
        third: str

    yield Renamed
    del TYPES["Renamed"]
    DECODERS.clear()
    log._decoder.cache_clear()


def store(engine, position, kind, schema_version, data):
    row = log.row_of(Recorded(position, "prj", position, "prj", 0, "user", None, ProjectResumed()))
    with engine.database.writing() as db:
        db.execute(log.EVENTS.insert(), row | {"type": kind, "schema_version": schema_version, "data": data})


def test_old_events_are_upgraded_as_they_are_read(engine, renamed_twice):
    for version, name in enumerate(("first", "second", "third"), 1):
        store(engine, version + 1, "Renamed", version, f'{{"{name}": "text"}}')
    with engine.database.reading() as db:
        assert [recorded.event for recorded in log.read(db, after=1)] == [renamed_twice("text")] * 3
        assert [fact[-1] for fact in next(log.facts(db, after=1))] == [renamed_twice("text")] * 3


@pytest.mark.parametrize(("kind", "version"), [("ProjectResumed", 2), ("NotYetInvented", 1)])
def test_an_event_from_a_newer_release_is_named(engine, kind, version):
    store(engine, 2, kind, version, "{}")
    with engine.database.reading() as db, pytest.raises(UnknownEvent, match=kind):
        list(log.read(db))


def test_the_migrations_give_the_tables_that_the_models_declare(engine):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == FORMAT
    with engine.database.reading() as db:
        declared = {"include_name": lambda name, kind, _: kind != "table" or name not in LIVE_TABLES}
        assert compare_metadata(MigrationContext.configure(db, opts=declared), SQLModel.metadata) == []


def test_a_home_from_a_newer_release_is_refused_untouched(engine):
    with engine.database.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        db.exec_driver_sql("DROP TABLE cards")
    engine.close()
    before = {path.name: path.read_bytes() for path in engine.home.root.iterdir()}

    with pytest.raises(StoreError, match="from a newer Helix"):
        Engine(engine.home, engine.settings)

    assert {path.name: path.read_bytes() for path in engine.home.root.iterdir()} == before


@pytest.mark.parametrize("each_database_url", ["sqlite"], indirect=True)
def test_a_file_that_is_no_database_is_called_damaged(engine):
    engine.close()
    engine.database.path.write_bytes(b"something else" * 100)
    with pytest.raises(StoreError, match="is damaged"):
        Engine(engine.home, engine.settings)
