"""`helix` in a process that is forked from one that has imported it, since imports are most of a short run.

It has its own environment, folder, streams and signals, and goes through the command's real entry point.
"""

import importlib
import io
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [__name__, "workers.service", "workers.doctor", "alembic.command", "fakeredis", "uvicorn.lifespan.on"]
)
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def can_stand_in(variables):
    return not any(name.startswith(_READ_AT_START) for name in variables)


class Process:
    """As much of `subprocess.Popen` as the tests use. Its streams are paths."""

    def __init__(self, arguments, cwd, env, stdin=os.devnull, stdout=os.devnull, stderr=os.devnull):
        self.args = arguments
        self._process = _CONTEXT.Process(target=_main, args=(arguments, cwd, env, stdin, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(arguments, cwd, env, stdin, timeout):
    with tempfile.TemporaryDirectory() as folder:
        given, *written = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        given.write_text(stdin)
        process = Process(arguments, cwd, env, given, *written)
        try:
            code = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in written))


def _main(arguments, cwd, env, *streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in env.items()})
    tempfile.tempdir = None
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(0)), "utf-8", "surrogateescape")
    sys.argv = arguments

    def become(*words):
        sys.exit(importlib.import_module("workers.__main__").main(*words))

    importlib.import_module("orchestrator.cli.programs")._become = become
    importlib.import_module("orchestrator.cli.main").main()
