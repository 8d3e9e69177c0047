"""`helix spectask open` on a pseudo-terminal."""

import pytest

from tests.harness import HELIX
from tests.pseudo_terminal import PseudoTerminal


@pytest.fixture
def opened(site):
    """Opens a card by its name, and waits to be in it. Every window is closed afterwards."""
    terminals = []

    def open_card(name, *options, until="is yours", project="test"):
        argv = [HELIX, "spectask", "open", site.card(name, project)["id"], *options]
        environment = {"SHELL": "/bin/sh"} | site.environment
        terminals.append(PseudoTerminal(argv, site.repo, environment, site.warm))
        terminals[-1].expect(until)
        return terminals[-1]

    yield open_card
    for terminal in terminals:
        terminal.hang_up()
