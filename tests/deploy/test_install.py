"""`helix serve --install`, with stand-ins for the service managers on the site's own PATH."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import quick

STAND_IN = Path(__file__).with_name("service_manager.py")
UNIT, SETTINGS = ".config/systemd/user/helix.service", ".config/helix/service.env"
PLIST = "Library/LaunchAgents/helix-orchestrator.plist"


def put_program(path, shell):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell}\n")
    path.chmod(0o755)


@pytest.fixture
def manager(site):
    """Puts a stand-in on the PATH, and gives a function that lists its calls."""
    state = site.folder / "manager"
    state.mkdir()
    command = [sys.executable, str(STAND_IN), str(state)]

    def stand_in(name):
        put_program(site.folder / "bin" / name, f'exec {shlex.join(command)} "$@"')
        return lambda: [" ".join(json.loads(line)) for line in (state / "calls").read_text().splitlines()]

    yield stand_in
    for job in state.glob("helix*"):
        subprocess.run([*command, "bootout", job.name], env=site.environment, check=True)


def test_the_user_unit_has_the_shells_path_and_its_doctor_sees_what_the_service_sees(site, manager):
    calls, user, tools = manager("systemctl"), site.folder / "user", site.folder / 'my "$tools" 100%'
    put_program(tools / "check", 'test -n "$NEEDED"')
    shell = {"PATH": f".:{tools}:{site.environment['PATH']}", "NEEDED": "1", "CODEX_API_KEY": "a-dummy-key"}
    site.environment.pop("HELIX_WORKERS", None)
    site.apply(verify="check")
    assert site.run("doctor", **shell).returncode == 0

    done = site.run("serve", "--install", "--port", 0, "--workers", 3, **shell)
    assert done.returncode == 1, done.stderr
    assert "FAIL test: verify" in done.stdout and "The service is running" in done.stdout
    assert "CODEX_API_KEY" in done.stderr
    assert "a-dummy-key" not in done.stderr + (user / SETTINGS).read_text()
    assert 'PATH=".' not in (user / SETTINGS).read_text()
    assert (user / SETTINGS).stat().st_mode & 0o777 == 0o600
    assert {"--user enable helix.service", "--user start helix-doctor.service"} <= set(calls())
    assert os.listdir((user / UNIT).parent) == ["helix.service"]

    with (user / SETTINGS).open("a") as settings:
        settings.write("NEEDED=1\n")
    assert "All is well" in site.helix("serve", "--install", **shell)
    assert site.call("hosts.listing")[0]["workers"] == 3
    site.apply(quick("a"), verify="check")
    site.drained()

    site.helix("serve", "--uninstall")
    assert not (user / UNIT).exists() and not site.home.is_claimed()
    assert "NEEDED=1" in (user / SETTINGS).read_text()


def test_launchd_gets_a_private_job_that_keeps_what_a_person_added(site, manager):
    calls, plist = manager("launchctl"), site.folder / "user" / PLIST
    plist.parent.mkdir(parents=True)
    plist.write_bytes(plistlib.dumps({"EnvironmentVariables": {"NEEDED": "<&>", "PATH": "/old"}}))
    site.apply(verify='test "$NEEDED" = "<&>"')

    assert "All is well" in site.helix("serve", "--install", "--port", 0)
    job = plistlib.loads(plist.read_bytes())
    assert job["KeepAlive"] and job["EnvironmentVariables"]["PATH"] == site.environment["PATH"]
    assert plist.stat().st_mode & 0o777 == 0o600
    assert f"bootstrap gui/{os.getuid()} {plist}" in calls()
    assert site.home.is_claimed()

    site.helix("serve", "--uninstall")
    assert not plist.exists() and not site.home.is_claimed()


def test_an_install_that_cannot_work_says_why_and_writes_nothing(site):
    def refusal(*arguments, **variables):
        done = site.run("serve", *arguments, **variables)
        assert done.returncode == 1 and not os.listdir(site.folder / "user")
        return done.stderr

    assert "is not on the PATH" in refusal("--install")
    put_program(site.folder / "bin/systemctl", "echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus\nhint: it needs your own systemd" in refusal("--install")
    assert "HELIX_LISTEN is not valid" in refusal("--install", "--listen", "everywhere")
    assert "CODEX_HOME holds a line break" in refusal("--install", CODEX_HOME="/a\nb")
    assert "no service is installed" in refusal("--uninstall")
    site.serve()
    assert "already running" in refusal("--install")


@pytest.mark.outside
def test_the_installed_unit_passes_systemds_own_check(site, manager):
    manager("systemctl")
    site.apply()
    site.helix("serve", "--install", "--port", 0)
    done = subprocess.run(
        [shutil.which("systemd-analyze"), "--user", "verify", site.folder / "user" / UNIT],
        env=site.environment | {"XDG_RUNTIME_DIR": str(site.folder / "manager")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
