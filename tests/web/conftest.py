from contextlib import closing

import pytest

from tests.browser import Visit, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, site):
    with closing(Visit(browser, site)) as visit:
        yield visit
