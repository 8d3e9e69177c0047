"""What can go wrong only with a server: its URL, its clock, its text, and the way to it."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from events import log
from events.config import ProjectConfig
from events.database import InDoubt, StoreError, Unavailable
from events.postgres import database, locks
from events.projects import ProjectConfigured, ProjectPaused
from orchestrator.home import Home
from orchestrator.operations import uploads
from orchestrator.operations.engine import NO_SERVICE, Engine
from orchestrator.operations.following import following
from orchestrator.settings import Settings
from tests.harness import eventually
from tests.lossy_proxy import LossyProxy
from tests.postgres_server import running_postgres
from workers.fleet.membership import Membership
from workers.leases import Leases

pytestmark = pytest.mark.outside


def opened(folder, url):
    return closing(Engine(Home(folder), Settings(database_url=url)))


def pause(engine, reason):
    with engine.write() as transaction:
        if not transaction.board.has_project("prj"):
            transaction.append("prj", 1, "prj", ProjectConfigured(ProjectConfig("test")), "user")
        transaction.record(transaction.board.project("prj"), [ProjectPaused(reason)], "user")


def reasons(engine):
    with engine.database.reading() as db:
        return [each.event.reason for each in log.read(db, types=["ProjectPaused"])]


@pytest.fixture
def engine(tmp_path, postgres_url):
    with opened(tmp_path, postgres_url) as engine:
        pause(engine, "first")
        yield engine


@pytest.mark.parametrize(
    "statement", ["UPDATE events SET actor = 'x'", "DELETE FROM events", "TRUNCATE events"]
)
def test_the_database_itself_refuses_to_change_an_event(engine, postgres_url, statement):
    with psycopg.connect(postgres_url) as db, pytest.raises(psycopg.IntegrityError, match="append-only"):
        db.execute(statement)
    assert reasons(engine) == ["first"]


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("postgresql://helix:hunter2@{at}/postgres", "password authentication failed"),
        ("postgres://helix@{at}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://helix:a@hunter2@{at}/postgres", "stray @ or /"),
        ("postgresql://helix:1/hunter2@{at}/postgres", "stray @ or /"),
        ("postgresql://helix:%hunter2@{at}/postgres", "stray character"),
        ("postgresql://helix@{at}/postgres?password=a&hunter2", "stray character"),
        ("postgresql+psycopg://helix:{password}@{at}/absent", 'database "absent" does not exist'),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, postgres, url, says):
    with pytest.raises(StoreError, match=says) as raised:
        opened(tmp_path, url.format(at=f"127.0.0.1:{postgres.port}", password=postgres.password))
    shown = f"{raised.value} {raised.value.hint} {raised.value.__cause__}"
    assert "hunter2" not in shown and postgres.password not in shown


def test_a_missing_driver_names_the_extra(tmp_path, postgres_url, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, database.__name__)
    with pytest.raises(StoreError, match="driver cannot be loaded") as raised:
        opened(tmp_path, postgres_url)
    assert "helix-orchestrator[postgres]" in raised.value.hint


def test_a_database_that_cannot_hold_every_text_is_refused(tmp_path, postgres):
    with pytest.raises(StoreError, match="has the encoding LATIN1"):
        opened(tmp_path, postgres.new_database("ENCODING LATIN1"))


def test_times_are_the_servers_whatever_this_hosts_clock_says(engine, monkeypatch):
    real, real_ns = time.time, time.time_ns
    monkeypatch.setattr(time, "time", lambda: real() + 86_400)
    monkeypatch.setattr(time, "time_ns", lambda: real_ns() + 86_400 * 10**9)
    pause(engine, "second")
    with engine.database.reading() as db:
        assert log.head(db)[1] <= engine.clock() <= real() * 1000


@pytest.fixture
def proxied(tmp_path, postgres, postgres_url, engine):
    with closing(LossyProxy(postgres, postgres_url)) as proxy, opened(tmp_path, proxy.url) as far:
        yield proxy, far


def test_a_commit_whose_answer_is_lost_is_found_in_the_log(proxied):
    (proxy, engine), told = proxied, []
    proxy.lose, engine.committed = "answer", told.extend
    pause(engine, "second")
    assert proxy.lose is None
    assert reasons(engine) == ["first", "second"] and len(told) == 1


def test_a_commit_that_is_lost_on_its_way_can_be_tried_again(proxied):
    proxy, engine = proxied
    proxy.lose = "commit"
    with pytest.raises(Unavailable, match="nothing was changed"):
        pause(engine, "second")
    pause(engine, "second")
    assert reasons(engine) == ["first", "second"]


def test_a_commit_that_cannot_be_asked_about_says_so_and_keeps_its_files(proxied, monkeypatch):
    proxy, engine = proxied
    monkeypatch.setattr(database, "DOUBT_SECONDS", 0.2)
    proxy.lose, proxy.stays_down = "answer", True
    with open(__file__, "rb") as file:
        upload = uploads.stage(engine.home, file, "notes.txt")

    with pytest.raises(InDoubt, match="may or may not"), uploads.stored(engine, [upload]) as attachments:
        pause(engine, "second")

    proxy.down = False
    assert reasons(engine) == ["first", "second"]
    assert engine.home.attachment(attachments[0].id).exists()


def test_a_writer_that_falls_silent_loses_its_project_and_stores_nothing(engine, monkeypatch):
    monkeypatch.setattr(locks, "DECIDING_SILENCE_MS", 300)
    with pytest.raises(Unavailable, match="nothing was changed"), engine.write() as silent:
        silent.record(silent.board.project("prj"), [ProjectPaused("silent")], "user")
        monkeypatch.undo()
        pause(engine, "second")
    assert reasons(engine) == ["first", "second"]


def test_writers_and_followers_outlast_a_crash_of_the_server(tmp_path):
    followed = []
    with (
        running_postgres() as server,
        opened(tmp_path, url := server.new_database()) as writer,
        opened(tmp_path, url) as reader,
        following(reader, followed.extend),
    ):
        pause(writer, "before")
        eventually(lambda: len(followed) == 2)
        server.kill()
        with pytest.raises(Unavailable, match="nothing was changed"):
            pause(writer, "during")
        assert writer.database.write_error
        server.start()
        pause(writer, "after")
        eventually(lambda: len(followed) == 3)
        pause(writer, "later")
        eventually(lambda: reader.live.position == 4 == len(followed))

        assert [each.event.reason for each in followed[1:]] == ["before", "after", "later"]
        assert writer.database.write_error is None


def test_a_home_sees_a_service_that_runs_in_another(tmp_path, engine, postgres_url):
    assert engine.trouble() is NO_SERVICE
    with opened(tmp_path / "other", postgres_url) as other:
        with Membership(other, "", Leases(), threading.Event()).held():
            assert engine.trouble() is None
            assert other.trouble() is NO_SERVICE
        assert engine.trouble() is NO_SERVICE


def test_writers_that_wait_for_a_lock_leave_connections_for_heartbeats(engine, postgres):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor(database.MOST_CONNECTIONS) as threads, engine.write() as slow:
        slow.board.project("prj")
        writes = [threads.submit(pause, engine, "later") for _ in range(database.MOST_CONNECTIONS)]
        eventually(lambda: postgres.ask(waiting)[0][0] >= database.MOST_WRITERS - 1)
        with engine.database.direct() as db:
            assert log.head(db)[0] == 2
    assert [write.result() for write in writes] == [None] * len(writes)
