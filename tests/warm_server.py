"""Imports Helix once, for all of pytest's workers, and forks for each request of `tests/warm.py`."""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path

from tests import warm

_OURS = ("orchestrator.cli", "orchestrator.operations", "orchestrator.backup", "orchestrator.forges")
_LATE = """
    workers.service workers.doctor workers.dry_run workers.takeover.opening workers.install.installing
    alembic.command alembic.config anyio._backends._asyncio fakeredis uvicorn.lifespan.off
    uvicorn.protocols.http.auto _strptime httpcore encodings.idna encodings.unicode_escape
    orchestrator.simulation.comparison
"""
_AS_A_MODULE = [sys.executable, "-P", "-m"]


@contextmanager
def running():
    """Gives its address at once. Requests wait there while it imports."""
    with tempfile.TemporaryDirectory(prefix="warm-") as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(f"{folder}/socket")
        door.listen(128)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(door.fileno())],
            env={"PYTHONPATH": str(Path(__file__).parents[1]), "LANG": "C.UTF-8", "HOME": folder},
            stdin=subprocess.PIPE,
            pass_fds=[door.fileno()],
            start_new_session=True,
        ) as server:
            door.close()
            yield f"{folder}/socket"
            server.stdin.close()


def _load():
    """All that every process would otherwise load or compile for itself."""
    gc.disable()
    for name in _LATE.split():
        importlib.import_module(name)
    for package in map(importlib.import_module, _OURS):
        for module in pkgutil.iter_modules(package.__path__):
            if not module.name.startswith("mcp"):
                importlib.import_module(f"{package.__name__}.{module.name}")
    import apprise

    from workers.prompts import render

    apprise.Apprise().add("json://127.0.0.1")
    for template in render.OURS.glob("*.md"):
        render._templates(None).get_template(template.name)
    gc.freeze()
    gc.enable()


def _serve(door):
    """Until its input is closed. Then it ends whatever a test has left running."""
    deaths, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    lines = {}

    def tell(line, number):
        with suppress(OSError):
            line.sendall(b"%8d" % number)

    while 0 not in (ready := select.select([0, door, deaths], [], [])[0]):
        if door in ready:
            line, _ = door.accept()
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for inherited in (door, deaths, wakeup, *lines.values()):
                    inherited.close()
                _live(line)
            lines[pid] = line
            tell(line, pid)
        if deaths in ready:
            deaths.recv(4096)
            while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with lines.pop(ended[0]) as line:
                    tell(line, os.waitstatus_to_exitcode(ended[1]))
    for pid in lines:
        os.kill(pid, signal.SIGKILL)


def _live(line):
    """It ends as an interpreter would, but does not take its modules apart."""
    code = 1
    try:
        _start(_take_request(line))
        code = 0
    except SystemExit as ended:
        code = ended.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(BaseException):
            threading._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
        os._exit(code if isinstance(code, int) else 1)


def _take_request(line):
    _, streams, _, _ = socket.recv_fds(line, 1, 3)
    with line, line.makefile("rb") as file:
        request = json.loads(file.readline())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if request.get("log_in"):
        os.login_tty(0)
    elif request.get("start_new_session"):
        os.setsid()
    sys.stdin = os.fdopen(0, errors="surrogateescape", closefd=False)
    sys.stdout = os.fdopen(1, "w", errors="surrogateescape", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
    return request["args"]


def _start(args):
    if args[:3] == _AS_A_MODULE:
        sys.argv = args[3:]
        runpy.run_module(args[3], run_name="__main__")
    else:
        sys.argv = args
        importlib.import_module("orchestrator.cli.main").main()


def _keep_our_own_programs_warm():
    """`helix serve` becomes one of them, and `helix run` starts one."""
    execv = os.execv

    def become(path, args):
        sys.exit(_start(args)) if args[:3] == _AS_A_MODULE else execv(path, args)

    class Popen(subprocess.Popen):
        def __new__(cls, args, *more, **options):
            if args[:4] == [*_AS_A_MODULE, "workers"]:
                return warm.Process(args, **options)
            return super().__new__(cls)

    os.execv, subprocess.Popen = become, Popen


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _load()
    _keep_our_own_programs_warm()
    with socket.socket(fileno=int(sys.argv[1])) as door:
        warm.address = door.getsockname()
        _serve(door)
    os._exit(0)
