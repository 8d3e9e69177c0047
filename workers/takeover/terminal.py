"""Lends the terminal to a program, and gets it back in working order however that ends."""

import os
import signal
import subprocess
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

from events.errors import HelixError

_ENDINGS = (signal.SIGHUP, signal.SIGTERM)
_KEYS = (signal.SIGINT, signal.SIGQUIT)


class HungUp(BaseException):
    """The terminal was closed, or this process was told to end."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


def _let_be(number: int, frame: FrameType | None) -> None:
    """Unlike `SIG_IGN`, a handler is not inherited."""


def hear_hang_ups() -> None:
    def hang_up(number: int, frame: FrameType | None) -> None:
        see_it_through()
        raise HungUp(number)

    for number in _ENDINGS:
        signal.signal(number, hang_up)


def see_it_through() -> None:
    """From here on no signal stops this process, or a git of its own, from handing the card back."""
    for number in (*_ENDINGS, *_KEYS):
        signal.signal(number, signal.SIG_IGN)


def attend(
    argv: Sequence[str], folder: Path, environment: Mapping[str, str], end_processes: Callable[[], None]
) -> int:
    """Gives the exit code as a shell would. What the program left running has ended by then."""
    for number in _KEYS:
        signal.signal(number, _let_be)
    with _kept_in_order():
        try:
            process = subprocess.Popen(argv, cwd=folder, env={**environment, "PWD": str(folder)})
        except OSError as error:
            hint = "install it, or open the card with --shell"
            raise HelixError(f"cannot start {argv[0]}: {error.strerror}", hint) from None
        try:
            code = process.wait()
        finally:
            see_it_through()
            end_processes()
            # It may have dropped its marker.
            process.kill()
            process.wait()
    return code if code >= 0 else 128 - code


@contextmanager
def _kept_in_order() -> Iterator[None]:
    """A program that is killed leaves the terminal raw, and a shell leaves it with its own process group."""
    try:
        modes, group = termios.tcgetattr(0), os.tcgetpgrp(0)
    except (termios.error, OSError):
        modes, group = None, 0
    try:
        yield
    finally:
        if modes:
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            with suppress(termios.error, OSError):
                os.tcsetpgrp(0, group)
                termios.tcsetattr(0, termios.TCSANOW, modes)
