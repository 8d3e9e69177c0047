import pytest

from tests.harness import quick
from tests.in_card import InCard

LOGIN = "Fix the login redirect"


@pytest.fixture
def card(site):
    """A running card of the workspace `web`, beside the workspaces `api` and `gpu-box`."""
    site.apply(quick(LOGIN), name="web", auto_start_backlog_tasks=False)
    site.apply(name="api")
    site.apply(name="gpu-box", repository=None, ssh={"host": "me@gpu-box", "directory": "~/train"})
    with InCard(site, LOGIN, "web") as card:
        yield card
