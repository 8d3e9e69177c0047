"""`helix` in a process that is forked from one that has imported it, since imports are most of a short run.

It has its own environment, folder, streams and signals, and goes through the command's real entry point.
`tests/warm_server.py` does the forking. As a script, this file stands in for `helix` on a shell's PATH.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE

address = None
"""The server's socket."""

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def can_stand_in(variables):
    return not any(name.startswith(_READ_AT_START) for name in variables)


class Process:
    """As much of `subprocess.Popen` as is used. With `log_in`, its stdin becomes its controlling terminal."""

    def __init__(self, args, *, cwd=None, env=None, stdin=None, stdout=None, stderr=None, text=False, **how):
        self.args, self.returncode, self.stdout, self.stderr = args, None, None, None
        request = {"args": args, "cwd": cwd or os.getcwd(), "env": dict(os.environ if env is None else env)}
        self._line = socket.socket(socket.AF_UNIX)
        self._line.connect(address)
        with ExitStack() as stack:
            streams = []
            for number, given in enumerate((stdin, stdout, stderr)):
                if given == PIPE:
                    ours, given = os.pipe()
                    stack.callback(os.close, given)
                    setattr(self, (None, "stdout", "stderr")[number], os.fdopen(ours, "r" if text else "rb"))
                elif given == DEVNULL:
                    given = stack.enter_context(open(os.devnull, "r+b"))
                streams.append(number if given is None else given if type(given) is int else given.fileno())
            socket.send_fds(self._line, [b" "], streams)
        self._line.sendall(json.dumps(request | how, default=os.fspath).encode() + b"\n")
        self.pid = self._number()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdout, self.stderr)):
            pipe.close()
        self.wait()

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._line], [], [], timeout)[0]:
            with self._line:
                self.returncode = self._number()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _number(self):
        told = self._line.recv(8, socket.MSG_WAITALL)
        assert told, "tests/warm_server.py has ended"
        return int(told)


def run(arguments, cwd, env, stdin, timeout):
    with ExitStack() as stack:
        given, *written = files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
        given.write(stdin)
        given.seek(0)
        process = Process(arguments, cwd=cwd, env=env, stdin=given, stdout=written[0], stderr=written[1])
        stack.callback(process.kill)
        code = process.wait(timeout)
        for file in files:
            file.seek(0)
        return subprocess.CompletedProcess(arguments, code, *(file.read() for file in written))


if __name__ == "__main__":
    address = sys.argv[1]
    sys.exit(Process(["helix", *sys.argv[2:]]).wait())
