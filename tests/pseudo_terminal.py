"""A program on a real pseudo-terminal, which is its controlling one, as in a terminal's window."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

from tests import warm

_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_].*?(\x07|\x1b\\)|[ -/]*[0-~])", re.DOTALL)
# What full-screen programs ask of a terminal, and wait to be told.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
_LOG_IN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class PseudoTerminal:
    def __init__(self, argv, cwd, environment, warmly=False):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        place = {"cwd": cwd, "env": {"TERM": "xterm-256color"} | environment, "stdin": slave}
        if warmly:
            self.process = warm.Process(argv, **place, log_in=True)
        else:
            self.process = subprocess.Popen([sys.executable, "-I", "-S", "-c", _LOG_IN, *argv], **place)
        os.close(slave)
        self._written, self._seen = b"", 0

    @property
    def text(self):
        return _ESCAPES.sub("", self._written.decode(errors="replace")).replace("\r", "")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, *texts, seconds=60):
        """Waits for one of these, after what was last expected. A full-screen program writes no spaces."""
        wanted = re.compile("|".join(r"\s*".join(map(re.escape, text.split())) for text in texts))
        deadline = time.monotonic() + seconds
        while not (found := wanted.search(self.text, self._seen)):
            assert time.monotonic() < deadline and self.read(), f"no {texts} in:\n{self.text}"
        self._seen = found.end()
        return found[0]

    def run(self, line):
        """Types a line at a shell. Gives its exit code, and its output."""
        self.type(f"echo '<'BEGIN; {line}; echo \"<END $?\"'>'\n")
        self.expect("<BEGIN")
        begun = self._seen
        self.expect("<END")
        ended = self._seen
        self.expect(">")
        return int(self.text[ended : self._seen - 1]), self.text[begun + 1 : ended - len("<END")]

    def interrupt_a_long_command(self):
        """The very process that gets the Ctrl-C prints the word, so by then it has the terminal."""
        self.type("sed s/ake/eeping/\nslake\n")
        self.expect("sleeping")
        self.type("\x03")
        # Until the shell prompts again, what is typed could go to the dying command.
        self.expect("#", "$")

    def wait(self, seconds=60):
        deadline = time.monotonic() + seconds
        while self.read():
            assert time.monotonic() < deadline, f"it has not ended:\n{self.text}"
        return self.process.wait(seconds)

    def leave(self):
        self.type("exit 0\n")
        assert self.wait() == 0, self.text

    def hang_up(self):
        """As when the window is closed."""
        if self._master is not None:
            os.close(self._master)
            self._master = None
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(30)
        self.process.kill()
        return self.process.wait()

    def read(self):
        """False once the program has ended, and all that it wrote is read."""
        ended = self.process.poll() is not None
        if not select.select([self._master], [], [], 0.05)[0]:
            return not ended
        try:
            chunk = os.read(self._master, 1 << 16)
        except OSError:
            return False
        self._written += chunk
        for question, answer in _ANSWERS.items():
            if question in chunk:
                os.write(self._master, answer)
        return bool(chunk)
