"""`helix demo --web`: the demo in a browser, where the visitor has the first word at each gate."""

import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from events.errors import HelixError
from orchestrator.cli.output import tell
from orchestrator.cli.web import offer_link
from orchestrator.demo import scenario
from orchestrator.home import Home

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 8


def host(home: Home, call: Callable[..., Any], project: str, service: subprocess.Popen[bytes]) -> None:
    """The last of the demo's cards, and any that the visitor adds, are left for them to judge."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        *ours, theirs = (card["task_number"] for card in call("reading.board", project=project)["cards"])
        offer_link(home, project, browse=True)
        tell(f"The demo reviews a card that you leave for {PATIENCE_SECONDS} s, but never #{theirs}.")
        tell("Ctrl-C ends the demo.")
        while service.poll() is None:
            for need in call("boards.view", project=project, limit=0)["needs_you"]["cards"]:
                if need["number"] in ours and need["cause"] == "gate" and need["seconds"] > PATIENCE_SECONDS:
                    # The visitor may have judged it this moment.
                    with suppress(HelixError):
                        _judge(call, call("card_page.show", card=need["id"]))
            time.sleep(POLL_SECONDS)
        raise HelixError("the demo's service has ended")


def _judge(call: Callable[..., Any], card: dict[str, Any]) -> None:
    call("card_page.review", card=card["id"], revision=card["revision"], **scenario.verdict_on(card))
