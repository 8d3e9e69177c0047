"""Cards of an SSH project, through the real ssh, against a real sshd on loopback."""

import shutil
import sys
import uuid
from pathlib import Path

import pytest

from tests.harness import eventually
from tests.opened import opened  # noqa: F401
from tests.ssh_server import HOST, running_sshd

# ruff: noqa: F811

pytestmark = pytest.mark.outside

FOLDER = 'it\'s $(my) "work" é'


@pytest.fixture
def host(site):
    """Its profile gives it a PATH of its own, so no agent of this machine's can be reached."""
    with running_sshd() as server:
        server.put_ssh_in(site.folder / "bin")
        for name in (FOLDER, "bin"):
            (server.home / name).mkdir()
        (server.home / ".profile").write_text('PATH="$HOME/bin"\n')
        for tool in ("perl", "sed", "sleep"):
            (server.home / "bin" / tool).symlink_to(shutil.which(tool))
        yield server


def apply(site, *tasks, directory=f"~/{FOLDER}", **spec):
    site.apply(*tasks, repository=None, ssh={"host": HOST, "directory": directory}, **spec)


def traces(terminal):
    paths = [Path(line) for line in terminal.run('echo "$BIKUBE_BIN"; echo "$BIKUBE_SOCKET"')[1].split()]
    assert len(paths) == 2 and all(path.exists() for path in paths)
    return paths


def test_board_serves_its_own_workspace_there_by_perl_or_python_and_is_removed(site, host, opened):
    site.apply("foreign", name="other", auto_start_backlog_tasks=False)
    site.serve()
    apply(site, {"title": "a", "description": "Train the model é"}, "b")
    assert f"nothing runs unattended on {HOST}" in site.card("a")["queue_reason"]
    assert "helix spectask open" in site.run("spectask", "start", 2).stderr

    terminal = opened("a", "--shell")
    run, foreign = terminal.run, site.card("foreign", "other")["id"]
    assert run("pwd") == (0, f"{host.home}/{FOLDER}\n")
    for interpreter in ("perl", "python3"):
        assert run("board description .") == (0, "Train the model é\n")
        assert run(f"board status . '-é; $HOME by {interpreter}'; board activity . waiting") == (0, "")
        assert f"-é; $HOME by {interpreter}" in site.helix("spectask", "board", "-p", "test", "--json")
        assert run("board description b") == (
            1,
            "board: only this card's description can be read from here\n",
        )
        assert run(f"board move {foreign} Done") == (1, f'board: no card "{foreign}" in this workspace\n')
        assert run("board move --workspace other foreign Done")[0] in (1, 2)
        for misuse in ("list", "create Backlog x", "activity . busy", "status ."):
            code, usage = run(f"board {misuse}")
            assert (code, usage) == (2, run("board help")[1])
        (host.home / "bin" / interpreter).unlink()
        if interpreter == "perl":
            (host.home / "bin/python3").symlink_to(Path(sys.executable).resolve())
            assert run("board move . Review") == (0, "")
    assert run("board status . x") == (1, "board: needs perl or python3 on this host\n")
    left = traces(terminal)
    terminal.type("exit 7\n")
    assert terminal.wait() == 7
    assert not any(path.exists() for path in left)
    assert (site.card("a")["status"], site.card("foreign", "other")["status"]) == ("spec_review", "backlog")

    terminal = opened("b", "--shell")
    left = traces(terminal)
    terminal.type("echo bu''sy; sleep 600\n")
    terminal.expect("busy")
    terminal.hang_up()
    eventually(lambda: not any(path.exists() for path in left))
    assert len(site.events(types=["CardHandedBack"])) == 2
    assert site.events(types=["RunDispatched"]) == []


def test_a_refused_forward_leaves_the_card_running_and_other_troubles_hand_it_back(site, host, opened):
    host.start("AllowStreamLocalForwarding no")
    apply(site, "a")
    terminal = opened("a", "--shell")
    assert terminal.run("board status . x") == (1, "board: can't reach Helix from this host\n")
    assert "hand it back" in site.card("a")["queue_reason"]
    terminal.leave()

    apply(site, "a", directory="missing")
    missing = site.run("spectask", "open", 1, "--shell")
    assert (missing.returncode, f"no folder {host.home}/missing" in missing.stderr) == (1, True)
    host.stop()
    down = site.run("spectask", "open", 1, "--shell")
    assert (down.returncode, "Connection refused" in down.stderr) == (255, True)
    assert "hand it back" not in site.card("a")["queue_reason"]


def test_the_hosts_agent_is_asked_to_read_the_card_and_is_resumed_next_time(site, host, opened):
    """A script stands in for claude there, and runs the hooks that it is given."""
    session = str(uuid.uuid4())
    (host.home / "bin/claude").write_text(f"""#!{Path(sys.executable).resolve()}
import json, pathlib, subprocess, sys
saved = pathlib.Path.home() / ".claude/projects/work/{session}.jsonl"
saved.parent.mkdir(parents=True, exist_ok=True)
saved.touch()
for hook in json.load(open(sys.argv[2]))["hooks"]["UserPromptSubmit"][0]["hooks"]:
    subprocess.run(hook["command"], shell=True, input=b'{{"session_id":"{session}"}}')
print("given", *sys.argv[3:])
""")
    (host.home / "bin/claude").chmod(0o755)
    apply(site, {"title": "a", "description": "Train"}, agent={"runtime": "claude_code"})
    for words in (
        "given Read this card's description with `board description .`",
        f"given --resume {session}",
    ):
        assert opened("a", until=words).wait() == 0
