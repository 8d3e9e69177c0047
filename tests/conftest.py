import gc
import os
import signal
import tempfile
from contextlib import ExitStack

import pytest

from tests import warm, warm_server
from tests.harness import Site

ON_POSTGRES = os.environ.get("HELIX_TEST_DATABASE") == "postgres"
"""Whether every test that does not choose for itself runs on PostgreSQL."""

MEMORY = "/dev/shm"
"""Git and SQLite flush all that they write, which on a disk is half of a test's time."""


def _is_roomy(folder):
    if not os.access(folder, os.W_OK):
        return False
    found = os.statvfs(folder)
    return found.f_bavail * found.f_frsize > 2 << 30 and not found.f_flag & os.ST_NOEXEC


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(50_000)
    if hasattr(config, "workerinput"):
        warm.address = config.workerinput["warm"]
    else:
        # The sandboxes of the tests on outside parts have a /dev of their own.
        if config.option.markexpr == "not outside" and "TMPDIR" not in os.environ and _is_roomy(MEMORY):
            os.environ["TMPDIR"] = tempfile.tempdir = MEMORY
        config.add_cleanup((stack := ExitStack()).close)
        warm.address = stack.enter_context(warm_server.running())


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["warm"] = warm.address


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """The tests on outside parts start the installed command, and with HELIX_TEST_COLD=1 all do."""
    Site.warm = not (os.environ.get("HELIX_TEST_COLD") or item.get_closest_marker("outside"))


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    for name in os.environ.copy():
        if name.startswith("HELIX_") and not name.startswith("HELIX_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    """Shared by many tests. One that stops a server starts its own, with `running_postgres`."""
    from tests.postgres_server import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.outside)])
def each_database_url(request):
    """Runs a test on each store. SQLite has no URL."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def database_url(request):
    return request.getfixturevalue("postgres_url") if ON_POSTGRES else None


@pytest.fixture
def postgres_site(tmp_path, postgres_url):
    site = Site(tmp_path.resolve(), postgres_url)
    yield site
    site.close()


@pytest.fixture
def site(tmp_path, database_url):
    site = Site(tmp_path.resolve(), database_url)
    yield site
    site.close()
