"""The service as a launchd agent."""

import os
import plistlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from events.errors import HelixError
from orchestrator.cli.programs import program
from workers.install.manager import Manager, write_private

LABEL, DOCTOR_LABEL = "helix-orchestrator", "helix-orchestrator.doctor"
STOP_SECONDS = 60
DOCTOR_SECONDS = 2 * 3600
POLL_SECONDS = 0.2
# launchctl does not wait for a job, so the job leaves its exit status in a file.
_KEEPING_STATUS = '"$@"; echo $? > "$0.new"; mv "$0.new" "$0"'


class Launchd(Manager):
    program = "launchctl"
    remedy = "it needs this user to be logged in at the Mac's own screen"
    restart = "helix serve --install"
    advice = "It runs while you are logged in."

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._log = Path.home() / "Library/Logs/helix-orchestrator.log"
        self.definition = self.settings = Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
        self.logs = f"tail -f ~/Library/Logs/{self._log.name}"

    def is_running(self) -> bool:
        return self._is_loaded(LABEL)

    def install(self, variables: Mapping[str, str]) -> None:
        job = _job(LABEL, program("serve"), self._variables() | dict(variables), self._log)
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._unload(LABEL)
        write_private(self.definition, plistlib.dumps(job | {"KeepAlive": True, "ExitTimeOut": STOP_SECONDS}))
        self.run("enable", f"{self._domain}/{LABEL}")
        self.run("bootstrap", self._domain, str(self.definition))

    def doctor(self, output: Path) -> bool:
        status, path = output.with_name("status"), output.with_name(f"{DOCTOR_LABEL}.plist")
        command = ["/bin/sh", "-c", _KEEPING_STATUS, str(status), *program("doctor", "")]
        write_private(path, plistlib.dumps(_job(DOCTOR_LABEL, command, self._variables(), output)))
        self._unload(DOCTOR_LABEL)
        self.run("bootstrap", self._domain, str(path))
        try:
            deadline = time.monotonic() + DOCTOR_SECONDS
            while not status.exists() and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
            return status.exists() and status.read_text().strip() == "0"
        finally:
            self._unload(DOCTOR_LABEL)

    def uninstall(self) -> None:
        self._unload(LABEL)
        # launchd loads only a .plist, and this one may hold keys that a person added.
        self.settings = self.definition.replace(self._retired)

    @property
    def _retired(self) -> Path:
        return self.definition.with_suffix(".uninstalled")

    def _variables(self) -> dict[str, str]:
        for path in filter(Path.exists, (self.definition, self._retired)):
            try:
                return dict(plistlib.loads(path.read_bytes()).get("EnvironmentVariables", {}))
            except (ValueError, TypeError, AttributeError, ExpatError) as error:
                raise HelixError(f"{path} is not a valid job: {error}", "mend it, or remove it") from None
        return {}

    def _is_loaded(self, label: str) -> bool:
        return self.attempt("print", f"{self._domain}/{label}").returncode == 0

    def _unload(self, label: str) -> None:
        """`bootout` returns before the job has ended, and a `bootstrap` fails until it has."""
        if self._is_loaded(label):
            self.attempt("bootout", f"{self._domain}/{label}")
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._is_loaded(label):
            if time.monotonic() > deadline:
                raise HelixError(
                    f"launchd did not stop {label}", f"see `launchctl print {self._domain}/{label}`"
                )
            time.sleep(POLL_SECONDS)


def _job(label: str, command: list[str], variables: dict[str, str], output: Path) -> dict[str, Any]:
    return {
        "Label": label,
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "WorkingDirectory": str(Path.home()),
        "RunAtLoad": True,
        "StandardOutPath": str(output),
        "StandardErrorPath": str(output),
        # launchd would throttle the agents' builds, and allow 256 open files.
        "ProcessType": "Interactive",
        "SoftResourceLimits": {"NumberOfFiles": 8192},
    }
