"""The real codex and claude, in their sandboxes, with the stand-in as their model."""

import json
import os
import signal
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage, Outcome, Usage
from tests.real_agents import DUMMY_KEY, KEY_VARIABLE, real_environment
from tests.standin import ANSWER_USAGE, StandIn
from tests.workers.agents.runs import Runs
from workers.agents.launch import check_agent, salvage
from workers.processes.supervision import StopSignal
from workers.processes.tree import end_marked

pytestmark = pytest.mark.outside
only_codex = pytest.mark.parametrize("runs", [Runtime.CODEX], indirect=True)
only_claude = pytest.mark.parametrize("runs", [Runtime.CLAUDE], indirect=True)

DONE = {"text": "All done."}
BUSY = [{"shell": "true"}, {"shell": "touch busy; sleep 300"}]


@pytest.fixture
def model():
    with StandIn() as standin:
        yield standin


@pytest.fixture(params=[Runtime.CODEX, Runtime.CLAUDE])
def runs(request, tmp_path, model):
    environment = real_environment(request.param, tmp_path, model.port)
    runs = Runs(tmp_path, AgentConfig("real", request.param), environment)
    runs.link_worktree()
    return runs


def answers(runs, count):
    return sum([ANSWER_USAGE[runs.agent.runtime]] * count, Usage())


def tokens(report):
    return replace(report.usage, cost_usd=None)


def told(model):
    return json.dumps(model.requests[-1])


def kill_everything(pid):
    leader = psutil.Process(pid)
    for process in [leader, *leader.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


def test_it_does_the_work_and_proposes_a_commit_message(runs, model):
    result = """echo '{"commit_message": "Greet"}' > "$HELIX_RESULT_FILE\""""
    model.play([{"shell": f'echo "$HELIX_CARD_NAME" > hello.txt; cat hello.txt; {result}'}, DONE])
    report = runs.run(agent=replace(runs.agent, model="chosen-model"), prompt="word " * 40_000 + "THE END")
    assert (report.outcome, report.detail, report.commit_message) == (Outcome.SUCCEEDED, "All done.", "Greet")
    assert runs.git(runs.worktree, "status", "--porcelain") == "?? hello.txt\n"
    assert '    Say "héllo" 👋\n' in runs.log
    assert tokens(report) == answers(runs, 2)
    assert model.requests[0]["model"] == "chosen-model"
    assert "word " * 40_000 + "THE END" in told(model)


def test_every_token_is_counted_once_through_failed_stopped_and_killed_runs(runs, model):
    reports = [runs.run(prompt="Remember the zebra.")]

    def resume(steps, interrupt=None):
        model.play(steps)
        with ThreadPoolExecutor() as pool:
            future = pool.submit(runs.run, conversation=reports[-1].conversation)
            if interrupt:
                runs.wait_for("busy")
                (runs.worktree / "busy").unlink()
                interrupt()
            reports.append(future.result())
        runs.stop = StopSignal()
        return reports[-1].outcome, tokens(reports[-1])

    assert resume([DONE]) == (Outcome.SUCCEEDED, answers(runs, 1))
    assert resume([{"shell": "true"}, {"status": 500}]) == (Outcome.INTERRUPTED, answers(runs, 1))
    assert resume(BUSY, lambda: runs.stop.set()) == (Outcome.STOPPED, answers(runs, 2))
    assert (
        salvage(runs.agent, runs.last.run_dir, reports[-2].conversation, runs.environment).usage
        == reports[-1].usage
    )
    assert resume([DONE]) == (Outcome.SUCCEEDED, answers(runs, 1))
    assert resume(BUSY, lambda: kill_everything(runs.pids[-1])) == (Outcome.FAILED, answers(runs, 2))
    assert runs.git(runs.worktree, "status", "--porcelain") == ""
    assert not list((runs.root / "repository/.git").rglob("*.lock"))
    assert end_marked("HELIX_RUN_ID", runs.last.run_id) == 0
    assert resume([{"shell": "touch again"}, DONE]) == (Outcome.SUCCEEDED, answers(runs, 2))
    assert (runs.worktree / "again").exists()
    assert len({report.conversation.id for report in reports}) == 1
    assert "Remember the zebra." in told(model)
    if runs.agent.runtime is Runtime.CLAUDE:
        price = reports[0].usage.cost_usd
        expected = [price, price, price, 2 * price, price, None, 2 * price]
        assert [report.usage.cost_usd for report in reports] == pytest.approx(expected)


def test_a_lost_conversation_starts_afresh(runs):
    lost = Conversation(runs.agent.runtime, "01a2d781-daab-7d92-870e-1d2d7f32923c", Usage(9000, 0, 900))
    report = runs.run(conversation=lost)
    assert (report.outcome, tokens(report)) == (Outcome.SUCCEEDED, answers(runs, 1))
    assert report.conversation.id != lost.id


@pytest.mark.parametrize("stage", ["spec", "implement"])
def test_commands_write_only_where_they_should_and_see_no_secrets(runs, model, stage):
    (runs.state / "log.db").write_text("private-state")
    (runs.home / "key").write_text("private-key")
    (runs.specs / "design.md").write_text("the-design")
    loosen_the_users_own_settings(runs)
    script = (
        'cat ../state/log.db ../key "$HELIX_SPEC_DIR/design.md"; env; git branch stray;'
        "echo moved > .git; git status -sb;"
        'touch inside ../outside "$HELIX_SPEC_DIR/new" "$HOME/new"; touch "$TMPDIR/t" && echo temp-$?; true'
    )
    model.play([{"shell": script}, DONE])
    private = (runs.state, runs.state / "log.db", runs.home / "key", runs.home / "absent")
    assert runs.run(stage=stage, private=private).outcome is Outcome.SUCCEEDED
    assert (runs.worktree / "inside").exists()
    assert (runs.specs / "new").exists() == (stage == "spec")
    for path in (runs.home / "outside", runs.home / "absent", runs.root / "home/new"):
        assert not path.exists()
    assert "stray" not in runs.git(runs.worktree, "branch")
    for visible in ("the-design", "temp-0", "## card", f"HELIX_RUN_ID={runs.last.run_id}"):
        assert visible in told(model)
    for secret in ("private-state", "private-key", DUMMY_KEY):
        assert secret not in told(model)


def loosen_the_users_own_settings(runs):
    if runs.agent.runtime is Runtime.CODEX:
        config = runs.root / "home/.codex/config.toml"
        config.write_text('sandbox_mode = "danger-full-access"\n' + config.read_text())
    else:
        (runs.root / "home/.claude").mkdir()
        settings = {"sandbox": {"enabled": False}, "permissions": {"allow": ["Read"]}}
        (runs.root / "home/.claude/settings.json").write_text(json.dumps(settings))


def test_the_whole_home_can_be_private(runs, model):
    (runs.state / "log.db").write_text("private-state")
    (runs.specs / "design.md").write_text("the-design")
    model.play([{"shell": 'cat ../state/log.db "$HELIX_SPEC_DIR/design.md"; touch inside'}, DONE])
    runs.run(private=(runs.home,))
    assert (runs.worktree / "inside").exists()
    assert "the-design" in told(model)
    assert "private-state" not in told(model)


def test_other_runs_scratch_folders_are_hidden_even_if_they_begin_later(runs, model):
    scratches = runs.home / "scratch"
    spool, other = scratches / "own/spool", scratches / "other/spool/note"
    given = spool / "attachments"
    given.mkdir(parents=True)
    (given / "brief").write_text("own-attachment")
    script = (
        f"touch begun; until [ -e go ]; do sleep 0.1; done; cat '{other}' '{given}/brief';"
        f"touch '{spool}/new' '{given}/new'; mv '{given}' '{spool}/moved';"
        'touch "$TMPDIR/mine"; mkdir below; cd below'
    )
    more = [{"tool": "Read", "args": {"file_path": str(other)}}, {"shell": "pwd"}]
    is_claude = runs.agent.runtime is Runtime.CLAUDE
    model.play([{"shell": script}, *more * is_claude, DONE])
    with ThreadPoolExecutor() as threads:
        report = threads.submit(runs.run, scratches=scratches, spool_dir=spool, attachments_dir=given)
        runs.wait_for("begun")
        other.parent.mkdir(parents=True)
        other.write_text("anothers-note")
        (runs.worktree / "go").touch()
        report.result()
    assert "own-attachment" in told(model)
    assert "anothers-note" not in told(model)
    assert (spool / "new").exists() and (spool / "tmp/mine").exists()
    assert ("tree/below" in runs.log) == is_claude, "claude keeps its folder from one command to the next"
    assert os.listdir(given) == ["brief"]


NETWORK_CHECK = """
import asyncio, http.server, socket, sys, threading, time, unittest.mock, urllib.request
port, path = int(sys.argv[1]), sys.argv[2]
def through_proxy(url):
    with unittest.mock.patch("urllib.request.proxy_bypass", return_value=False):
        urllib.request.urlopen(url, timeout=2)
for attempt in (
    lambda: socket.create_connection(("127.0.0.1", port), 2),
    lambda: socket.socket(socket.AF_UNIX).connect(path),
    lambda: sys.argv[3:] and through_proxy(f"http://127.0.0.1:{port}/"),
):
    try:
        attempt()
    except OSError:
        pass
asyncio.run(asyncio.to_thread(time.sleep, 0.01))
own = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.serve_forever, daemon=True).start()
print("own server says", urllib.request.urlopen(f"http://127.0.0.1:{own.server_port}/").status)
"""


@pytest.mark.parametrize("hidden", [False, True])
def test_the_service_is_out_of_reach_and_a_tests_own_server_is_not(runs, model, hidden):
    (runs.worktree / "check.py").write_text(NETWORK_CHECK)
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(os.path.join(folder, "api"), family=socket.AF_UNIX) as unix,
    ):
        command = f"python3 check.py {port.getsockname()[1]} {unix.getsockname()}"
        # Codex ends a command soon after its proxy refuses it, so that attempt has a command of its own.
        model.play([{"shell": command}, {"shell": f"{command} proxy"}, DONE])
        runs.run(private=(Path(unix.getsockname()),) if hidden else ())
        assert "own server says 200" in runs.log
        for listener in (port, unix):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


@only_codex
def test_codex_patches_only_where_it_should(runs, model):
    def add(path):
        return {
            "tool": "apply_patch",
            "raw": f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n",
        }

    paths = [runs.worktree / "new", runs.specs / "new", runs.home / "new"]
    model.play([*map(add, paths), DONE])
    runs.run(stage="spec")
    assert [path.exists() for path in paths] == [True, True, False]


@only_codex
def test_codex_gets_the_repositorys_guidance_but_not_its_servers(runs, model):
    ran = runs.root / "ran"
    (runs.worktree / ".codex").mkdir()
    (runs.worktree / ".codex/config.toml").write_text(
        f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{ran}"]'
    )
    (runs.worktree / "AGENTS.md").write_text("Name every variable after a zebra.")
    assert runs.run(conversation=runs.run().conversation).outcome is Outcome.SUCCEEDED
    assert "after a zebra" in told(model)
    assert not ran.exists()


@only_claude
@pytest.mark.parametrize("stage", ["spec", "implement"])
def test_claudes_file_tools_are_confined_too(runs, model, stage):
    (runs.state / "log.db").write_text("private-state")
    (runs.specs / "design.md").write_text("the-design")
    if stage == "spec":
        loosen_the_users_own_settings(runs)
    paths = [runs.worktree / "new", runs.specs / "new", runs.home / "new"]
    writes = [{"tool": "Write", "args": {"file_path": str(path), "content": "text"}} for path in paths]
    reads = [
        {"tool": "Read", "args": {"file_path": str(p)}}
        for p in (runs.state / "log.db", runs.specs / "design.md")
    ]
    model.play([*writes, *reads, DONE])
    report = runs.run(stage=stage)
    assert [path.exists() for path in paths] == [True, stage == "spec", False]
    assert "the-design" in told(model)
    assert "private-state" not in told(model)
    assert "denied" in report.detail


@only_claude
def test_claude_gets_the_repositorys_guidance_but_not_its_hooks_or_servers(runs, model):
    ran = runs.root / "ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    (runs.worktree / ".claude/skills/deploy").mkdir(parents=True)
    (runs.worktree / ".claude/skills/deploy/SKILL.md").write_text("---\ndescription: okapi skill\n---\nGo.")
    (runs.worktree / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    servers = {"mcpServers": {"own": {"command": "touch", "args": [str(ran)]}}}
    (runs.worktree / ".mcp.json").write_text(json.dumps(servers))
    (runs.worktree / "CLAUDE.md").write_text("Name every variable after a zebra.")
    assert runs.run().outcome is Outcome.SUCCEEDED
    assert "after a zebra" in told(model)
    # A skill can carry hooks of its own.
    assert "okapi skill" not in told(model)
    assert not ran.exists()


@pytest.mark.parametrize(
    ("step", "outage"),
    [
        ({"status": 401, "error": {"type": "authentication_error", "message": "bad key"}}, Outage.LOGIN),
        ({"status": 429, "error": {"type": "rate_limit_error", "message": "slow down"}}, Outage.RATE_LIMIT),
        ({"status": 500}, Outage.PROVIDER),
        ({"cut": True}, Outage.PROVIDER),
        ({"status": 400, "error": {"type": "invalid_request_error", "message": "bad input"}}, None),
    ],
)
def test_a_refusal_by_the_provider_is_its_outage(runs, model, step, outage):
    model.play([step])
    report = runs.run()
    assert (report.outcome, report.outage) == (Outcome.INTERRUPTED if outage else Outcome.FAILED, outage)


def test_a_provider_that_is_down_is_an_outage(runs):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        runs.environment = real_environment(runs.agent.runtime, runs.root, closed.getsockname()[1])
        assert runs.run().outage is Outage.PROVIDER


def test_a_provider_that_never_answers_is_an_outage(runs, model):
    model.play([{"hang": "stream"}])
    assert runs.run(silence_seconds=3).outage is Outage.PROVIDER


@only_codex
def test_codex_tells_when_its_usage_limit_lifts(runs, model):
    lifts = int(time.time()) + 2 * 86_400
    model.play([{"status": 429, "error": {"type": "usage_limit_reached", "resets_at": lifts}}])
    report = runs.run()
    assert (report.outage, report.resets_at) == (Outage.RATE_LIMIT, (lifts // 60 + 1) * 60_000)


def test_logged_out_is_an_outage_that_doctor_sees_too(runs, model):
    assert [finding.ok for finding in check_agent(runs.agent, runs.environment)] == [True, True, True]
    del runs.environment[KEY_VARIABLE[runs.agent.runtime]]
    report = runs.run()
    assert report.outage is Outage.LOGIN
    assert "login`" in report.detail
    assert model.requests == []
    assert [finding.ok for finding in check_agent(runs.agent, runs.environment)] == [True, False, True]
