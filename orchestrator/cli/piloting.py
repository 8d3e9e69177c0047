"""Holds an autopilot run's lease, sees that a service is up, and follows the run to its end."""

import json
import math
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from events.errors import HelixError
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call, keep_calling, refuse_remote
from orchestrator.cli.pilot_text import Narrator
from orchestrator.cli.programs import program
from orchestrator.home import Home, file_lock

POLL_SECONDS = 0.1
SERVICE_STARTS = 3
SERVICE_END_SECONDS = 30
DEFAULT_WORKERS = 8
_OURS_ALONE = ("HELIX_AGENT_TIMEOUT", "HELIX_BACKOFF_SLEEP", "HELIX_LIBRARY_ROOT")
"""These are in the run's terms. In the service they would also apply to another repository's run."""


def fly(wishes: Json, *, project: str | None, dry_run: bool, quiet: bool, summary: bool) -> Json:
    """Gives how the run ended, with the `card_id` of any command but `run`. A dry run does not return."""
    refuse_remote()
    if dry_run:
        _dry_run(wishes, project)
    home, pilot_id = Home.from_environment(), f"apl_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(4)}"
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with _Services(home, wishes.get("jobs") or 0).kept_up() as services, _leased(home, pilot_id):
        services.ensure()
        begun = call("autopilot.begin", pilot_id=pilot_id, pid=os.getpid(), wishes=wishes, project=project)
        ids = {"project_id": begun["project_id"], "pilot_id": pilot_id}
        narrator = Narrator(home.pilot_log(pilot_id), wishes["command"], quiet=quiet, summary=summary)
        with narrator.showing():
            try:
                run = _follow(services, narrator, ids, begun)
            except KeyboardInterrupt:
                call("autopilot.end", **ids)
                run = _follow(services, narrator, ids, begun)
        narrator.close(run)
    if run["stop"]["ending"] == "interrupted":
        raise SystemExit(130)
    return run | {"card_id": begun["card_id"], "project_id": begun["project_id"]}


def _follow(services: "_Services", narrator: Narrator, ids: dict[str, str], cursor: Json) -> Json:
    while True:
        page = keep_calling("autopilot.watch", after=cursor["position"], **ids)
        cursor["position"] = page["position"]
        narrator.tell(page)
        if page["more"]:
            continue
        run: Json = page["run"]
        # What an interrupted agent spent is known only once it has ended.
        if run["stop"] and not run["agents_ending"]:
            return run
        time.sleep(POLL_SECONDS)
        services.ensure()


def _dry_run(wishes: Json, project: str | None) -> None:
    os.execv(sys.executable, program("dry-run", json.dumps(wishes), project or ""))


@contextmanager
def _leased(home: Home, pilot_id: str) -> Iterator[None]:
    path = home.pilot_lock(pilot_id)
    home.create()
    path.parent.mkdir(exist_ok=True)
    try:
        # A service that looks whether the lease is held has it for a moment.
        with file_lock(path, exclusive=True, seconds=math.inf):
            yield
    finally:
        path.unlink(missing_ok=True)


class _Services:
    """Starts a temporary service whenever there is none, also in mid-run."""

    def __init__(self, home: Home, jobs: int) -> None:
        self._home, self._jobs = home, jobs
        self._log = home.root / "temporary-service.log"
        self._process: subprocess.Popen[bytes] | None = None

    def ensure(self) -> None:
        failures = 0
        while not (self._home.is_claimed() or self._home.is_wanted_by_a_service()):
            if self._process is None or self._process.poll() is not None:
                failures += bool(self._process and self._process.returncode > 0)
                if failures >= SERVICE_STARTS:
                    raise HelixError(f"the service did not start: {self._last_words()}")
                self._start()
            time.sleep(0.02)

    def _start(self) -> None:
        more = {"HELIX_WORKERS": str(self._jobs)} if self._jobs > DEFAULT_WORKERS else {}
        with self._log.open("wb") as log:
            # In a session of its own, since it may outlive us to serve another repository's run.
            self._process = subprocess.Popen(
                program("serve", "temporary"),
                env=more | {name: text for name, text in os.environ.items() if name not in _OURS_ALONE},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def _last_words(self) -> str:
        return self._log.read_text("utf-8", errors="replace").strip()[-2000:].removeprefix("error: ")

    @contextmanager
    def kept_up(self) -> Iterator["_Services"]:
        """Afterwards it waits for a service of ours that nobody else needs, so nothing is left running."""
        try:
            yield self
        finally:
            deadline = time.monotonic() + SERVICE_END_SECONDS
            while self._process and self._process.poll() is None and time.monotonic() < deadline:
                if self._home.has_pilots():
                    break
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(0.1)
