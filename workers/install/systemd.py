"""The service as a systemd user unit."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from events.errors import HelixError
from orchestrator.cli.programs import program
from workers.install.manager import Manager, write_private
from workers.processes.credentials import xdg_home

UNIT, DOCTOR_UNIT = "helix.service", "helix-doctor.service"

_SERVICE = """\
# Written by `helix serve --install`. Put changes in a drop-in: systemctl --user edit helix
[Unit]
Description=Helix service
StartLimitIntervalSec=0

[Service]
Type=exec
EnvironmentFile={settings}
ExecStart={command}
Restart=always
RestartSec=5
# Only Helix is told to stop: it ends its agents itself, so that no attempt is spent.
KillMode=mixed
TimeoutStopSec=60
OOMPolicy=continue

[Install]
WantedBy=default.target
"""
_DOCTOR = """\
[Unit]
Description=helix doctor, as the service runs

[Service]
Type=oneshot
EnvironmentFile={settings}
ExecStart={command}
StandardOutput=file:{output}
"""


class Systemd(Manager):
    program = "systemctl"
    remedy = "it needs your own systemd: log in as this user directly or by SSH, not through su or sudo"
    restart = "systemctl --user restart helix"
    logs = "journalctl --user -u helix"
    advice = "To keep it running while you are logged out: loginctl enable-linger"

    def __init__(self) -> None:
        config = xdg_home(os.environ, "CONFIG")
        self.definition = config / "systemd/user" / UNIT
        self.settings = config / "helix/service.env"

    def is_running(self) -> bool:
        return self.attempt("--user", "is-active", "--quiet", UNIT).returncode == 0

    def install(self, variables: Mapping[str, str]) -> None:
        unit = self._unit(_SERVICE, "serve")
        # First, so that nothing is written where no systemd answers.
        self.run("--user", "daemon-reload")
        old = os.fsdecode(self.settings.read_bytes()).split("\n") if self.settings.exists() else []
        kept = [line for line in old if line.partition("=")[0].strip() not in variables]
        lines = [f'{name}="{_escaped(value)}"' for name, value in variables.items()]
        write_private(self.settings, os.fsencode("\n".join([*lines, *kept]).rstrip("\n") + "\n"))
        self._define(self.definition, unit)
        self.run("--user", "enable", UNIT)
        self.run("--user", "restart", UNIT)

    def doctor(self, output: Path) -> bool:
        path = self.definition.with_name(DOCTOR_UNIT)
        try:
            self._define(path, self._unit(_DOCTOR, "doctor", "", output=_literal(output)))
            return self.attempt("--user", "start", DOCTOR_UNIT).returncode == 0
        finally:
            for verb in ("stop", "reset-failed"):
                self.attempt("--user", verb, DOCTOR_UNIT)
            path.unlink(missing_ok=True)
            self.attempt("--user", "daemon-reload")

    def uninstall(self) -> None:
        self.run("--user", "disable", "--now", UNIT)
        self.definition.unlink()
        self.run("--user", "daemon-reload")

    def _define(self, path: Path, text: str) -> None:
        write_private(path, os.fsencode(text))
        path.chmod(0o644)
        self.run("--user", "daemon-reload")

    def _unit(self, template: str, *arguments: str, **fields: str) -> str:
        words = program(*arguments)
        if re.search(r"""["'\\$\n]""", words[0]):
            hint = "install Helix in a folder whose path has no quote, backslash or dollar sign"
            raise HelixError(f"systemd cannot start {words[0]}", hint)
        command = " ".join(f'"{_literal(word)}"' for word in words)
        return template.format(settings=_literal(self.settings), command=command, **fields)


def _literal(text: str | Path) -> str:
    return str(text).replace("%", "%%")


def _escaped(value: str) -> str:
    return re.sub(r'["\\$`]', r"\\\g<0>", value)
