import os
import signal
import subprocess
import sys
import uuid

import psutil
import pytest

from workers.processes.tree import end_marked


@pytest.fixture
def marker():
    value = uuid.uuid4().hex
    yield value
    for used in (value, f"{value}-other"):
        end_marked("TEST_MARKER", used, grace=0)


def start(script, marker):
    """Returns once the script has printed a line."""
    environment = {"PATH": os.defpath, "TEST_MARKER": marker}
    process = subprocess.Popen(["sh", "-c", script], env=environment, stdout=subprocess.PIPE)
    with process.stdout:
        return process, process.stdout.readline()


def test_marked_processes_and_their_unmarked_children_end_and_others_live(marker):
    marked, line = start("env -i sh -c 'echo $$; exec sleep 300' & wait", marker)
    child = psutil.Process(int(line))
    other, _ = start("echo; exec sleep 300", f"{marker}-other")
    assert end_marked("TEST_MARKER", marker) == 2
    assert marked.wait() == -signal.SIGTERM
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    assert other.poll() is None
    assert end_marked("TEST_MARKER", marker) == 0


def test_a_process_that_ignores_the_request_and_keeps_forking_is_killed(marker):
    stubborn, _ = start("trap '' TERM; echo; while :; do sleep 300 & sleep 0.02; done", marker)
    assert end_marked("TEST_MARKER", marker, grace=0.1) >= 1
    assert stubborn.wait() == -signal.SIGKILL
    assert end_marked("TEST_MARKER", marker) == 0


def test_the_caller_is_spared(marker):
    source = f"from workers.processes.tree import end_marked; print(end_marked('TEST_MARKER', '{marker}'))"
    output = subprocess.check_output([sys.executable, "-c", source], env={"TEST_MARKER": marker})
    assert output == b"0\n"
