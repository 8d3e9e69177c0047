import os

import pytest

from tests.harness import Site


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    for name in os.environ.copy():
        if name.startswith("HELIX_") and not name.startswith("HELIX_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path.resolve())
    yield site
    site.close()
