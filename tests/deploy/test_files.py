"""deploy/, checked by systemd's and Compose's own tools. The image's commands are run with no Docker."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.harness import HELIX, eventually, quick
from tests.redis_server import running_redis
from tests.rest import url_of

pytestmark = pytest.mark.outside

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORDS = {"POSTGRES_PASSWORD": secrets.token_hex(8), "REDIS_PASSWORD": secrets.token_hex(8)}


@pytest.mark.parametrize("scope", ["user", "system"])
def test_the_units_pass_systemds_own_check(scope, tmp_path):
    for unit in ("helix.service", "helix-worker.service"):
        # The check wants the program to exist.
        text, found = re.subn(
            r"(?m)^ExecStart=\S+/helix ",
            f"ExecStart={HELIX} ",
            (DEPLOY / "systemd" / scope / unit).read_text(),
        )
        assert found == 1
        assert ("\nUser=helix\n" in text) == (scope == "system")
        (tmp_path / unit).write_text(text)
    done = subprocess.run(
        ["systemd-analyze", f"--{scope}", "verify", *tmp_path.glob("*.service")],
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    # A key that it does not know is only a warning.
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def compose_config(folder, **variables):
    """Of a copy, so that a developer's own deploy/.env plays no part."""
    shutil.copy(DEPLOY / "compose.yaml", folder)
    return subprocess.run(
        [ROOT / ".tools/compose/bin/docker-compose", "config", "--format=json"],
        cwd=folder,
        env={"HOME": str(folder)} | variables,
        capture_output=True,
        text=True,
    )


def composed(folder, **variables):
    done = compose_config(folder, **PASSWORDS, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_compose_publishes_only_the_service_and_only_on_loopback(tmp_path):
    config = composed(tmp_path, WORKER_HOSTS="5")
    services = config["services"]
    published = {name: [port["host_ip"] for port in each.get("ports", ())] for name, each in services.items()}
    assert published == {"service": ["127.0.0.1"], "worker": [], "postgres": [], "redis": []}
    assert config["networks"]["stores"]["internal"]
    assert list(services["postgres"]["networks"]) == list(services["redis"]["networks"]) == ["stores"]
    assert services["worker"]["deploy"]["replicas"] == 5
    assert not any("/" in each.get("image", "") or each.get("privileged") for each in services.values())
    assert PASSWORDS["REDIS_PASSWORD"] not in str(services["redis"]["command"])


@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing, tmp_path):
    done = compose_config(tmp_path, **PASSWORDS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def instructions(name):
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"(?m)^{name} (.*)", text)


def test_the_image_is_not_roots_and_has_the_agents_that_the_tests_run():
    (user,) = instructions("USER")
    assert int(user) > 0
    assert any(f"--uid {user} " in command for command in instructions("RUN"))
    assert "/" not in instructions("FROM")[0]
    (agents,) = [argument for argument in instructions("ARG") if argument.startswith("AGENTS=")]
    assert set(agents.split('"')[1].split()) <= set((ROOT / "Makefile").read_text().split())


@pytest.mark.timeout(900)
def test_the_images_commands_install_a_fleet_that_lands_a_card(postgres_site, tmp_path):
    site, image = postgres_site, tmp_path / "image"

    def within(text):
        return re.sub(r"/(opt/helix|usr/local/bin|var/lib/helix)\b", rf"{image}\g<0>", text)

    sent = re.findall(r"(?m)^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text())
    for *sources, target in map(str.split, instructions("COPY")):
        Path(within(target)).mkdir(parents=True)
        for source in sources:
            assert source in sent
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, within(target), dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / source, within(target))
    programs = image / "usr/local/bin"
    programs.mkdir(parents=True)
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    (install,) = [command for command in instructions("RUN") if "pip install" in command]
    assert all(word.startswith(str(image)) for word in shlex.split(within(install)) if "/" in word)
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", within(install)], env=os.environ | {"PATH": path}, cwd=image, check=True)

    services = composed(tmp_path)["services"]
    assert services["service"]["command"][:2] == json.loads(instructions("CMD")[0])
    baked = dict(pair.split("=") for pair in within(instructions("ENV")[0]).split())
    assert baked["HELIX_LISTEN"] == "0.0.0.0"
    with running_redis() as redis, ExitStack() as stack:
        stores = {"HELIX_DATABASE_URL": site.database_url, "HELIX_REDIS_URL": redis.url}
        here = {"HELIX_HOME": str(site.home.root), "HELIX_LISTEN": "127.0.0.1", "HELIX_PORT": "0"}
        here["PATH"] = f"{programs}{os.pathsep}{site.environment['PATH']}"

        def start(name, log, **variables):
            given = services[name]
            environment = site.environment | baked | given["environment"] | stores | here | variables
            output = stack.enter_context(log.open("a"))
            process = subprocess.Popen(given["command"], cwd=image, env=environment, stderr=output)
            stack.enter_context(process)
            stack.callback(process.terminate)
            eventually(lambda: '"event": "ready"' in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            return process

        service = start("service", site.service_log)
        worker = start("worker", tmp_path / "worker.log", HELIX_HOME=baked["HELIX_HOME"])
        site.apply(quick("a"))
        site.drained()
        assert len(site.landed()) == 1

        url = url_of(site)
        _, *check = (
            word.replace("8080", url.rpartition(":")[2])
            for word in services["service"]["healthcheck"]["test"]
        )
        assert subprocess.run(check, env=here).returncode == 0
        assert httpx.get(url, trust_env=False).headers["Content-Type"].startswith("text/html")
        key = {"Authorization": f"Bearer {site.call('organizations.create_key')['key']}"}
        metrics = httpx.get(f"{url}/metrics", headers=key, trust_env=False).text
        assert re.search(r'(?m)^helix_runs_ended_total\{.*stage="implement"\} 1', metrics)
        assert re.search(r'(?m)^helix_host_workers\{.*state="up"\} 4', metrics)
        for process in (worker, service):
            process.terminate()
            assert process.wait(60) == 0
