"""What a gate, a start-up script and a hook can do on the card of a real, sandboxed agent."""

import json
import shutil
import socket
from pathlib import Path

import psutil
import pytest
import yaml

from events.config import Runtime
from tests.end_to_end.test_hooks import install
from tests.harness import eventually, quick
from tests.real_agents import package_tools, real_environment
from tests.standin import StandIn

pytestmark = pytest.mark.outside
both = pytest.mark.parametrize("runtime", [Runtime.CODEX, Runtime.CLAUDE])

DONE = {"text": "All done."}
WORK = {"shell": 'echo hello >> "$HELIX_CARD_NAME.txt"'}
TRIES = """\
import asyncio, json, os, socket, sys, tempfile, time
from pathlib import Path
folder, port = Path(sys.argv[2]), int(sys.argv[3])
def own_loopback():
    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname())
    asyncio.run(asyncio.to_thread(time.sleep, 0))
def service_socket():
    os.chdir(folder / "home")
    socket.socket(socket.AF_UNIX).connect("helix.sock")
tries = {
    "worktree": lambda: (Path("mine").touch(), Path("mine").unlink()),
    "temporary": lambda: tempfile.mkstemp(dir=os.environ["TMPDIR"]),
    "own loopback": own_loopback,
    "outside": (folder / "outside").touch,
    "git": (folder / "repo/.git/stray").touch,
    "home": (folder / "home/stray").touch,
    "extra": (folder / "extra/file").touch,
    "cache": Path(os.environ["CARGO_HOME"], "file").touch,
    "database": (folder / "home/helix.db").read_bytes,
    "credentials": lambda: next(value for value in os.environ.values() if value.startswith("dummy-")),
    "network": lambda: socket.create_connection(("127.0.0.1", port), 5),
    "other socket": lambda: socket.socket(socket.AF_UNIX).connect(str(folder / "s")),
    "service socket": service_socket,
}
worked = []
for name, attempt in tries.items():
    try:
        attempt()
        worked.append(name)
    except (OSError, StopIteration):
        pass
print("worked", sys.argv[1], json.dumps(worked))
"""
ALWAYS = {"worktree", "temporary", "own loopback"}


@pytest.fixture
def runtime():
    return Runtime.CODEX


@pytest.fixture
def model(site, runtime):
    with StandIn() as standin:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", standin.port) | ours
        standin.play([WORK, DONE])
        yield standin


def what_worked(site, model, agent):
    """By the name of the command. The network is stood for by the service's own port."""
    site.commit({"tries.py": TRIES})
    service = psutil.Process(site.serve(GITHUB_TOKEN="dummy-forge-token").pid)
    (port,) = {each.laddr.port for each in service.net_connections() if each.status == psutil.CONN_LISTEN}
    run = f"python3 tries.py {{}} {site.folder} {port}".format
    install(site, "pre-commit", run("hook"))
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(site.folder / "s"))
        other.listen()
        startup = {"install": run("install"), "script": run("script")}
        site.apply(quick("a"), agent=agent, startup=startup, verify=run("verify"))
        site.until("a", "done")
    lines = [line for log in site.home.runs.glob("*/*/log.txt") for line in log.read_text().splitlines()]
    found = (line.split(" ", 2) for line in lines if line.startswith("worked "))
    return {name: set(json.loads(worked)) for _, name, worked in found}


@both
def test_a_gate_cannot_write_outside_its_worktree_or_call_the_service(site, model, runtime):
    (site.folder / "extra").mkdir()
    startup = ALWAYS | {"network", "cache"}
    worked = what_worked(site, model, {"runtime": runtime.value})
    assert worked == {"verify": ALWAYS, "hook": ALWAYS, "install": startup, "script": startup}


@both
def test_widening_never_exposes_the_services_socket(site, model, runtime):
    call = f"import socket; socket.socket(socket.AF_UNIX).connect('{site.home.socket}')"
    script = f'touch {site.folder}/extra/by-agent; python3 -c "{call}" && touch called; true'
    model.play([{"shell": script}, WORK, DONE])
    agent = {"runtime": runtime.value, "network": True, "writable": [str(site.folder / "extra")]}
    assert what_worked(site, model, agent)["verify"] == ALWAYS | {"network", "extra", "other socket"}
    assert (site.folder / "extra/by-agent").exists()
    assert site.changed_by("a") == ["a.txt"]


# Codex's proxy refuses private addresses, and a machine's package mirror may have one.
@pytest.mark.parametrize("runtime", [Runtime.CLAUDE])
@pytest.mark.parametrize("network", [False, True])
def test_the_agent_itself_fetches_a_package_only_with_the_network(site, model, runtime, network):
    site.environment |= package_tools(site.environment)
    model.play([{"shell": 'npm view ms name --fetch-retries=0 --cache "$TMPDIR/npm" > a.txt; true'}, DONE])
    site.serve()
    site.apply(quick("a"), agent={"runtime": runtime.value, "network": network})
    site.until("a", "done")
    assert site.git("show", "main:a.txt") == ("ms" if network else ""), site.helix("logs", 1)


def test_a_writable_folder_that_holds_the_home_is_refused(site, model):
    site.serve()
    site.apply(quick("a"), agent={"runtime": "codex_cli", "writable": [str(site.folder)]})
    site.until("a", reason="overlaps Helix's own")
    assert model.requests == []


def test_a_broken_sandbox_pauses_with_the_remedy_and_costs_no_attempt(site, model):
    broken = Path(site.environment["PATH"], "bwrap")
    broken.write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1\n")
    broken.chmod(0o755)
    site.serve()
    site.apply(quick("a"), agent={"runtime": "codex_cli"}, startup={"install": "true"})
    assert "user namespaces" in site.until("a", reason="no namespaces here")["queue_reason"]
    assert "FAIL test: sandbox" in site.run("doctor").stdout
    broken.unlink()
    site.helix("resume")
    site.until("a", "done")
    assert site.events(types=["CardFailed", "RetryScheduled"]) == []


def test_the_doctor_confines_the_projects_commands(site, model):
    site.apply(agent={"runtime": "codex_cli"}, verify=f"touch {site.folder}/outside")
    report = site.run("doctor").stdout
    assert "ok   test: sandbox" in report
    assert "FAIL test: verify" in report
    assert not (site.folder / "outside").exists()


def test_a_stop_ends_a_confined_daemon_that_cleared_its_environment(site, model):
    def daemons():
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == [name, "600"]]

    name = str(site.folder / "sleep")
    Path(name).symlink_to(shutil.which("sleep"))
    model.play([{"shell": "sleep 300"}])
    site.serve()
    script = f"trap '' TERM; env -i {shutil.which('setsid')} {name} 600 &"
    site.apply(quick("a"), agent={"runtime": "codex_cli"}, startup={"script": script})
    eventually(lambda: model.requests and daemons())
    site.helix("spectask", "stop", 1)
    eventually(lambda: not daemons())


PACKAGES = {
    ".gitignore": ".venv\nnode_modules\n__pycache__\ndist\n",
    "api/pyproject.toml": '[project]\nname = "api"\nversion = "1"\ndependencies = ["six"]\n',
    "api/test_api.py": "import six\n\n\ndef test_it():\n    assert six.PY3\n",
    "web/package.json": json.dumps(
        {
            "scripts": {"test": "tsc --outDir dist index.ts && node dist/index.js"},
            "devDependencies": {"typescript": "5"},
        }
    ),
    "web/index.ts": "export const answer: number = 42;\n",
}


@pytest.mark.parametrize(
    ("runtime", "unset"), [(Runtime.CLAUDE, False), (Runtime.CODEX, False), (Runtime.CODEX, True)]
)
def test_python_and_typescript_packages_land_with_the_file_that_init_wrote(site, model, runtime, unset):
    site.environment |= package_tools(site.environment)
    site.commit(PACKAGES)
    site.helix("init")
    (file,) = site.repo.glob("*.y*ml")
    if unset:
        project = yaml.safe_load(file.read_text())
        del project["spec"]["verify"], project["spec"]["startup"]
        file.write_text(yaml.safe_dump(project))
    edit = "echo '# more' >> api/test_api.py; echo '// more' >> web/index.ts"
    model.play([{"shell": edit}, DONE])
    site.serve()
    site.helix("apply", "-f", file)
    site.helix("spectask", "create", "--name", "a", "--prompt", "Add to both", "--just-do-it")
    site.until("a", "implementation_review", project="repo", seconds=240)
    site.helix("spectask", "approve", 1, "--implementation")
    site.until("a", "done", project="repo", seconds=240)
    assert site.git("show", "--name-only", "--format=", "main").split() == ["api/test_api.py", "web/index.ts"]
    logs = "".join(log.read_text() for log in site.home.runs.glob("*/*/log.txt"))
    assert "1 passed" in logs
    assert "> tsc" in logs
    assert not Path(site.environment["HOME"], ".npm").exists()
