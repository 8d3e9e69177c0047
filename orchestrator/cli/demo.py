"""`helix demo`: a small app's backlog, drained by the real service in a scratch home."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from events.errors import HelixError
from events.runtimes import VENDORS
from orchestrator.cli.client import send
from orchestrator.cli.output import show, tell
from orchestrator.cli.programs import program
from orchestrator.home import Home

POLL_SECONDS = 0.15
_THE_USERS_OWN = (
    "HELIX_DATABASE_URL",
    "HELIX_LISTEN",
    "HELIX_NOTIFY",
    "HELIX_ORG",
    "HELIX_PUBLIC_URL",
    "HELIX_REDIS_URL",
    "HELIX_URL",
    "HELIX_WORKERS",
)
"""The demo must not touch their log, queue or chat, nor be set up as their service is."""


@click.command()
@click.option("--agent", type=click.Choice(VENDORS), help="Use the real agent, on your own account.")
@click.option(
    "--keep", type=click.Path(file_okay=False, path_type=Path), help="Work in this folder, and keep it."
)
@click.option("--web", is_flag=True, help="Watch in a browser, and review cards yourself, until Ctrl-C.")
def demo(agent: str | None, keep: Path | None, web: bool) -> None:
    """Watch a backlog drain by itself, in a scratch home and repository."""
    from events.config import Runtime
    from orchestrator.cli import demo_view
    from orchestrator.cli.board_view import watching
    from orchestrator.demo import scenario

    runtime = {"codex": Runtime.CODEX, "claude": Runtime.CLAUDE, None: Runtime.COMMAND}[agent]
    for name in _THE_USERS_OWN:
        os.environ.pop(name, None)
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="helix-demo-") as place:
        folder = Path(place).resolve()
        file = scenario.create_demo(folder, runtime, web=web)
        home = Home(folder / "home")

        def call(operation: str, **arguments: Any) -> Any:
            return json.loads(send(home, operation, arguments))

        if agent:
            tell(f"The real {agent} works on these cards, on your account. The demo passes the gates.")
        else:
            tell("The agent is a script, and no model is called. The service, git and the tests are real.")

        def apply() -> str:
            text = file.read_text("utf-8")
            return str(call("applying.apply", text=text, source=file.name, folder=str(folder))["project_id"])

        if web:
            from orchestrator.cli.demo_web import host

            with _service(home, folder / "service.log") as service:
                host(home, call, apply(), service)
            return
        began = time.monotonic()
        with (
            _service(home, folder / "service.log") as service,
            watching(demo_view.telling_changes(), stderr=True) as watch,
        ):
            project = apply()
            while True:
                board = call("reading.board", project=project)
                watch(board)
                if all(card["status"] == "done" for card in board["cards"]):
                    break
                _check_it_can_go_on(board, service)
                for card in (card for card in board["cards"] if card["status"] == "spec_review"):
                    call("cards.judge", card=card["id"], **scenario.verdict_on(card))
                time.sleep(POLL_SECONDS)
            demo_timings = [(card, call("reading.progress", card=card["id"])) for card in board["cards"]]
        demo_view.show_timings(demo_timings)
        show(f"\n$ git log --oneline\n{_git_log(folder / scenario.APP_NAME)}")
        show(f"All {len(demo_timings)} cards merged in {time.monotonic() - began:.1f} s.")
        if keep:
            tell(f"Look around with: HELIX_HOME={home.root} helix replay 1")


@contextmanager
def _service(home: Home, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    environment = os.environ | {"HELIX_HOME": str(home.root), "HELIX_PORT": "0"}
    with (
        log.open("wb") as output,
        subprocess.Popen(
            program("serve"), env=environment, stdin=subprocess.DEVNULL, stderr=output
        ) as service,
    ):
        try:
            while not home.socket.exists():
                if service.poll() is not None:
                    raise HelixError(f"the service did not start:\n{log.read_text('utf-8').strip()}")
                time.sleep(0.02)
            yield service
        finally:
            service.terminate()


def _check_it_can_go_on(board: dict[str, Any], service: subprocess.Popen[bytes]) -> None:
    if service.poll() is not None:
        raise HelixError("the demo's service has ended")
    for pause in board["project"]["pauses"]:
        raise HelixError(f"the demo cannot go on. {pause}", "`helix doctor` checks the agents")
    for card in board["cards"]:
        if card["status"].endswith("_failed"):
            raise HelixError(
                f'"{card["name"]}" failed: {card["metadata"]["error"]}', "--keep keeps its transcripts"
            )


def _git_log(repository: Path) -> str:
    from orchestrator.git.repository import open_repository

    return open_repository(str(repository)).git("log", "--oneline", "--no-color", "main").text + "\n"
