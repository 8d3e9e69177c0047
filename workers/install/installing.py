"""Installs the user's service with this shell's PATH and settings, and checks it from the inside."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from events.errors import HelixError
from orchestrator.cli.output import show, tell
from orchestrator.cli.transport import connected
from orchestrator.home import Home
from orchestrator.settings import Settings, load_settings
from workers.install.launchd import Launchd
from workers.install.manager import Manager
from workers.install.systemd import Systemd
from workers.processes.credentials import FORGE_CREDENTIALS, model_credentials

START_SECONDS = 60
_SETTINGS = [f"HELIX_{name.upper()}" for name in Settings.model_fields]
_PLACES = ["LANG", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
"""Without these, the agents would look for their logins elsewhere than in this shell."""


def install() -> int:
    settings, home, manager = load_settings(), Home.from_environment(), _manager()
    variables = _variables(settings, home)
    if home.is_wanted_by_a_service() and not manager.is_running():
        raise HelixError(f"a service is already running for {home.root}", "stop it, then install")
    manager.install(variables)
    show(f"Installed {manager.definition}, for {home.root}")
    if keys := sorted(filter(os.environ.get, model_credentials(os.environ) | FORGE_CREDENTIALS)):
        tell(
            f"notice: keys are not copied from this shell. If the service needs {', '.join(keys)}, "
            f"add that to {manager.settings}, then: {manager.restart}"
        )
    tell("Running `helix doctor` as the service…")
    home.scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.scratch, prefix="install-") as folder:
        output = Path(folder, "doctor.txt")
        passed = manager.doctor(output)
        said = output.read_text(errors="replace") if output.exists() else ""
    show(said.rstrip() or "The doctor did not start.")
    if not _comes_up(home):
        raise HelixError("the service is installed, but has not come up", f"see why with: {manager.logs}")
    show(f"The service is running. Its log: {manager.logs}\n{manager.advice}")
    return 0 if passed else 1


def uninstall() -> int:
    manager = _manager()
    if not manager.definition.exists():
        raise HelixError(f"no service is installed: there is no {manager.definition}")
    manager.uninstall()
    show(
        f"Stopped and removed the service. Its home is untouched, and its settings are in {manager.settings}"
    )
    return 0


def _manager() -> Manager:
    if shutil.which(Systemd.program):
        return Systemd()
    return Launchd() if sys.platform == "darwin" or shutil.which(Launchd.program) else Systemd()


def _variables(settings: Settings, home: Home) -> dict[str, str]:
    """The service starts in another folder, so no path may be relative."""
    path = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
    variables = {"PATH": path, "HELIX_HOME": str(home.root)}
    variables |= {name: os.environ[name] for name in (*_PLACES, *_SETTINGS) if os.environ.get(name)}
    if settings.library_root:
        variables["HELIX_LIBRARY_ROOT"] = str(settings.library_root)
    if settings.notify:
        variables["HELIX_NOTIFY"] = " ".join(settings.notify.split())
    for name, value in variables.items():
        if not value.isprintable():
            raise HelixError(
                f"{name} holds a line break, or another character that a service cannot be given"
            )
    return variables


def _comes_up(home: Home) -> bool:
    """A service binds its socket only once it has the home, the database and its port."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with connected(home) as service:
            if service:
                return True
        time.sleep(0.1)
    return False
