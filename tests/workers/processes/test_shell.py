import errno
import os
import socket
import sys
import threading
import time
import uuid

import psutil
import pytest

from workers.processes import supervision
from workers.processes.shell import background_shell, free_port, run_shell
from workers.processes.supervision import StopSignal, supervise
from workers.processes.tree import end_marked
from workers.processes.watch import Watch

DAEMON = f"""{sys.executable} -c '
import os, time
if not os.fork():
    os.setsid()
    print(os.getpid(), flush=True)
    open("detached", "w")
    time.sleep(300)
'
until [ -e detached ]; do sleep 0.01; done"""


@pytest.fixture
def place(tmp_path):
    environment = {"PATH": os.defpath, "HELIX_RUN_ID": uuid.uuid4().hex}
    yield {"cwd": tmp_path, "environment": environment, "log": tmp_path / "log", "stop": StopSignal()}
    assert end_marked("HELIX_RUN_ID", environment["HELIX_RUN_ID"]) == 0


def run(command, place, timeout_seconds=60):
    return run_shell(command, **place, timeout_seconds=timeout_seconds)


def lives(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("script", "summary", "tail"),
    [
        ("echo out\necho err >&2\ncat", "exited with 0", "out\nerr\n"),
        ("echo one\n(exit 2)\necho two", "exited with 2", "one\n"),
        ("false && true\n\n# next\necho two", "exited with 1", ""),
        ("true &&\n  false && \\\n true\necho two", "exited with 1", ""),
        ("cat <<END\na && b\nc\nEND\necho 'd &&\ne'\necho f", "exited with 0", "a && b\nc\nd &&\ne\nf\n"),
        ("if true && false\nthen echo a\nelse echo b\nfi\necho c", "exited with 0", "b\nc\n"),
        ("set +e\nfalse && true\necho $?", "exited with 0", "1\n"),
        (f"#!{sys.executable} -u\nprint(6 * 7)", "exited with 0", "42\n"),
        ("#!/no/such/shell\ntrue", "could not start `/no/such/shell`: No such file or directory", ""),
        ("kill -KILL $$", "was killed by SIGKILL", ""),
        (r"printf '\033[31mred\033[0m \377\000'", "exited with 0", "red \ufffd"),
    ],
)
def test_how_a_script_ends(place, script, summary, tail):
    result = run(script, place)
    assert (result.ok, result.summary, result.tail) == (summary == "exited with 0", summary, tail)


def test_the_log_gets_everything_and_the_tail_only_the_end(place):
    place["log"].write_text("before\n")
    result = run("head -c 1000000 /dev/zero | tr '\\0' x; echo end", place)
    assert result.tail == "x" * 7996 + "end\n"
    assert place["log"].read_text() == "before\n" + "x" * 1_000_000 + "end\n"


def test_a_slow_script_is_ended(place):
    result = run("sleep 300", place, timeout_seconds=0.1)
    assert (result.ok, result.stopped, result.summary) == (False, False, "took longer than 0.1 s")


def test_endless_output_is_ended(place, monkeypatch):
    monkeypatch.setattr(supervision, "MAX_OUTPUT_BYTES", 1 << 20)
    assert run("yes", place).summary == "wrote more than 1 MiB of output"


def test_a_stop_ends_the_script_and_starts_no_other(place):
    threading.Timer(0.1, place["stop"].set).start()
    assert run("sleep 300", place).stopped
    assert run("touch ran", place).stopped
    assert not (place["cwd"] / "ran").exists()


@pytest.mark.parametrize("script", [DAEMON, "env -i sleep 300 & echo $!"], ids=["daemon", "unmarked"])
def test_what_a_script_leaves_behind_is_ended_though_it_holds_the_pipe(place, script):
    result = run(script, place)
    assert result.ok
    assert not lives(result.tail)


def test_a_background_server_outlives_its_script_and_other_commands_but_not_the_block(place):
    with background_shell(DAEMON, **place, wait_seconds=60) as result:
        assert result.ok
        assert run("true", place).ok
        assert lives(result.tail)
    assert not lives(result.tail)


def test_a_background_script_that_never_exits_keeps_logging(place):
    script = "until [ -e go ]; do sleep 0.01; done; echo $$; sleep 300"
    with background_shell(script, **place, wait_seconds=0.05) as result:
        assert result is None
        (place["cwd"] / "go").touch()
        while not (pid := place["log"].read_text()):
            time.sleep(0.01)
    assert not lives(pid)


def test_a_full_disk_ends_the_tree_and_is_raised(place):
    def write(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    argv = ["sh", "-c", "sleep 300 & yes"]
    with (
        pytest.raises(OSError, match="No space"),
        supervise(argv, cwd=place["cwd"], environment=place["environment"], on_stdout=write) as process,
    ):
        process.wait(Watch(60), place["stop"])
    assert not lives(process.pid)


def test_no_descriptor_leaks(place):
    before = psutil.Process().num_fds()
    for script in ("true", "sleep 300 &", "#!/no/such/shell"):
        run(script, place | {"stop": StopSignal()})
    assert psutil.Process().num_fds() <= before


def test_a_free_port_can_be_listened_on():
    port = free_port()
    with socket.create_server(("127.0.0.1", port)) as listener:
        assert listener.getsockname()[1] == port
