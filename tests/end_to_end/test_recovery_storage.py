"""The log cannot be written for a while."""

import sqlite3
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.aftermath import at_work, outcomes
from tests.harness import eventually, quick


@contextmanager
def full_disk(site):
    """No file of the service's may grow past the size of the write-ahead log, so that log cannot grow."""
    service = psutil.Process(site.service.pid)
    before = service.rlimit(psutil.RLIMIT_FSIZE)
    service.rlimit(psutil.RLIMIT_FSIZE, ((site.home.root / "helix.db-wal").stat().st_size, before[1]))
    yield "is full or failing"
    service.rlimit(psutil.RLIMIT_FSIZE, before)


@contextmanager
def locked_database(site):
    with closing(sqlite3.connect(site.home.database, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield "is locked by another program"


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(full_disk, marks=pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")),
        locked_database,
    ],
)
def test_a_command_is_refused_plainly_and_a_finished_run_waits_to_be_recorded(site, fault):
    site.hold("a", "implement")
    site.apply(quick("a"))
    at_work(site)
    acknowledged = site.events()

    with fault(site) as words:
        site.release("a")
        refused = site.run("spectask", "create", "--project", "test", "--prompt", "b")
        assert refused.returncode == 1
        assert refused.stderr.startswith("error: ") and words in refused.stderr and "hint: " in refused.stderr
        eventually(lambda: "cannot record a run's result yet" in site.service_log.read_text())
        assert site.events() == acknowledged
        site.until("a", reason=words)

    site.drained()
    assert list(site.cards()) == ["a"]
    assert site.attempts("a", "implement") == [1]
    assert outcomes(site, "a") == ["succeeded", "succeeded"]
    assert site.events()[: len(acknowledged)] == acknowledged
    assert site.landed() == [site.card("a")["id"]]
