"""A scripted ACP agent, through the client process."""

import os
import shlex
import shutil
import socket
import sys
import threading

import psutil
import pytest
from msgspec.structs import replace

from events.config import AgentConfig, Recipe, Runtime
from events.values import Conversation, Outage, Outcome, Usage
from tests import acp_agent
from tests.harness import TOOLS, result
from tests.standin import StandIn
from tests.workers.agents.runs import Runs
from workers.agents.launch import check_agent, command_line, salvage

PYTHON = f"{shlex.quote(sys.executable)} -I -c"


@pytest.fixture
def runs(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for tool in filter(None, map(shutil.which, TOOLS.split())):
        (folder / os.path.basename(tool)).symlink_to(tool)
    agent = AgentConfig("scripted", Runtime.ACP, sandbox=False)
    return Runs(tmp_path, agent, {"PATH": str(folder), "HOME": str(tmp_path / "user")})


@pytest.fixture
def confined(runs):
    if bwrap := shutil.which("bwrap"):
        (runs.root / "bin/bwrap").symlink_to(bwrap)
    runs.agent = replace(runs.agent, sandbox=True)
    return runs


def play(runs, *steps, **settings):
    command = acp_agent.command(runs.root / "script.json", any=steps)
    runs.agent = replace(runs.agent, command=command, **settings)


def cost(dollars):
    fields = {"used": 1, "size": 9, "cost": {"amount": dollars, "currency": "USD"}}
    return {"update": {"sessionUpdate": "usage_update", **fields}}


def install_as(runs, name):
    program = runs.root / "bin" / name
    program.write_text(f"#!/bin/sh\nexec {shlex.join(runs.agent.command)}\n")
    program.chmod(0o755)


def test_a_resumed_turn_is_shown_counted_and_gets_nothing_from_the_client(runs):
    target = runs.root / "outside.txt"
    play(
        runs,
        {"shell": "echo $MODEL"},
        {"request": "fs/write_text_file", "params": {"path": str(target), "content": "x"}},
        {"request": "fs/read_text_file", "params": {"path": str(runs.root / "script.json")}},
        {"request": "terminal/create", "params": {"command": "touch", "args": [str(target)]}},
        {"shell": result(commit_message="Greet")},
        *({"say": "Do"}, {"say": "ne."}, cost(0.75)),
        model="large",
    )
    earlier = Conversation(Runtime.ACP, "first", Usage(10, 0, 1, 0.5))
    contexts = []
    report = runs.run(conversation=earlier, on_context=lambda *context: contexts.append(context))

    assert (report.outcome, report.detail, report.commit_message) == (Outcome.SUCCEEDED, "Done.", "Greet")
    assert (report.usage, contexts) == (Usage(100, 40, 5, 0.25), [(1, 9)])
    assert report.conversation == Conversation(Runtime.ACP, "first", Usage(110, 40, 6, 0.75))
    assert runs.log.startswith("$ echo $MODEL\n    large\n") and runs.log.endswith("\nDone.\n")
    assert (runs.log.count("Method not found"), target.exists()) == (3, False)
    assert salvage(runs.agent, runs.last.run_dir, earlier, runs.environment).usage == report.usage


def test_a_lost_conversation_starts_anew_and_goose_is_told_its_recipes(runs):
    play(runs, {"shell": 'echo "$PROMPT $GOOSE_RECIPE_PATH $GOOSE_MODEL" > seen'}, {"exit": 3})
    install_as(runs, "goose")
    recipes = (Recipe("ship", "recipes/ship.yaml"),)
    runs.agent = AgentConfig("goose", Runtime.GOOSE, model="m", sandbox=False, recipes=recipes)
    report = runs.run(conversation=Conversation(Runtime.GOOSE, "lost"))

    assert (report.outcome, report.detail) == (Outcome.FAILED, "goose exited with 3")
    assert report.conversation.id != "lost" and "lost cannot be resumed" in runs.log
    seen = (runs.worktree / "seen").read_text()
    assert f"`/ship`: `{runs.worktree}/recipes/ship.yaml`" in seen
    assert seen.endswith(f" {runs.worktree}/recipes m\n")


@pytest.mark.parametrize(
    ("settings", "outage", "words"),
    [
        ({"command": ("absent",)}, Outage.MISSING_CLI, "`absent` is missing"),
        ({"command": ("sh", "-c", "echo unknown flag >&2; exit 2")}, Outage.MISSING_CLI, "unknown flag"),
        pytest.param(
            {"command": ("sh",), "sandbox": True},
            Outage.SANDBOX,
            "`agent.sandbox: off`",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Seatbelt is always there"),
        ),
    ],
)
def test_an_agent_that_cannot_start_costs_no_attempt(runs, settings, outage, words):
    report = runs.run(agent=replace(runs.agent, **settings))
    assert (report.outcome, report.outage) == (Outcome.INTERRUPTED, outage)
    assert words in report.detail


def test_a_dry_run_shows_the_agents_own_command_and_makes_nothing(runs):
    launch = runs.launch(agent=AgentConfig("qwen", Runtime.QWEN, model="m", provider="openai"))
    assert "qwen --acp --model=m --auth-type=openai" in shlex.join(command_line(launch))
    assert not (runs.root / "user").exists() and not list(launch.run_dir.iterdir())


@pytest.mark.outside
def test_confined_it_writes_only_its_own_and_reaches_only_its_model(confined, tmp_path_factory):
    runs, qwen = confined, confined.root / "user/.qwen"
    repository = runs.link_worktree()
    (qwen / "extensions").mkdir(parents=True)
    (runs.root / "user/.codex").mkdir()
    for path in (runs.state / "log", runs.root / "user/.codex/auth.json", qwen / "oauth_creds.json"):
        path.write_text("private")
    (qwen / "settings.json").write_text("{}")
    socket_path = str(tmp_path_factory.mktemp("s") / "s")
    with StandIn() as model, StandIn() as service, socket.create_server(socket_path, family=socket.AF_UNIX):
        runs.environment["OPENAI_BASE_URL"] = f"http://127.0.0.1:{model.port}/v1"

        def fetch(port, before=""):
            asks = f"u.urlopen(u.Request('http://127.0.0.1:{port}/responses', b'{{\\\"model\\\": 1}}'))"
            return f'{before} {PYTHON} "import urllib.request as u; {asks}"'

        allowed = {
            "worktree": "echo x > a.txt",
            "spool": 'echo {} > "$HELIX_RESULT_FILE"',
            "temporary": 'echo x > "$TMPDIR/a"',
            "state": "echo x > ~/.qwen/projects/a",
            "own-login": "grep private ~/.qwen/oauth_creds.json && echo new > ~/.qwen/oauth_creds.json",
            "settings-for-now": "echo x > ~/.qwen/settings.json && echo x > ~/.qwen/.env",
            "model": fetch(model.port),
            "model-by-proxy": fetch(model.port, "no_proxy= NO_PROXY="),
        }
        denied = {
            "home": "echo x > ~/a",
            "specs": 'echo x > "$HELIX_SPEC_DIR/a"',
            "repository": f"echo x > '{repository}/.git/a'",
            "pointer": "echo x > .git",
            "extensions": "echo x > ~/.qwen/extensions/a",
            "database": f"grep private '{runs.state}/log'",
            "other-login": "grep private ~/.codex/auth.json",
            "port": fetch(service.port),
            "port-by-proxy": fetch(service.port, "no_proxy= NO_PROXY="),
            "socket": f"{PYTHON} \"import socket as s; s.socket(s.AF_UNIX).connect('{socket_path}')\"",
        }
        tries = (allowed | denied).items()
        play(runs, *({"shell": f"{shell} && echo {name} >> worked"} for name, shell in tries))
        install_as(runs, "qwen")
        report = runs.run(agent=AgentConfig("qwen", Runtime.QWEN))

    assert report.outcome is Outcome.SUCCEEDED, runs.log
    assert (runs.worktree / "worked").read_text().split() == list(allowed), runs.log
    assert (len(model.requests), service.requests) == (2, [])
    assert f"No connection to localhost:{service.port}" in runs.log
    assert [(qwen / name).read_text() for name in ("settings.json", "oauth_creds.json")] == ["{}", "new\n"]
    assert ((qwen / "projects/a").exists(), (qwen / ".env").exists()) == (True, False)


@pytest.mark.outside
def test_a_stop_ends_all_that_it_started_and_keeps_the_count(confined):
    runs = confined
    play(runs, cost(0.5), {"shell": "env -i setsid sleep 7341 & touch begun; sleep 7341"})
    stopper = threading.Thread(target=lambda: (runs.wait_for("begun"), runs.stop.set()))
    stopper.start()
    report = runs.run()
    stopper.join()
    assert (report.outcome, report.usage.cost_usd) == (Outcome.STOPPED, 0.5)
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "7341"]]


@pytest.mark.outside
def test_the_doctor_opens_a_session_and_finds_a_wrong_model(confined):
    play(confined, {"exit": 9})
    assert [finding.ok for finding in check_agent(confined.agent, confined.environment)] == [True] * 3
    *_, last = check_agent(replace(confined.agent, model="huge"), confined.environment)
    assert not last.ok and "Correct the agent's `model`" in last.detail + last.remedy
