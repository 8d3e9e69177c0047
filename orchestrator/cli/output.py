"""Results go to stdout, and all else to stderr. Text from users and agents cannot steer the terminal."""

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from events.errors import HelixError
from orchestrator.domain.controls import plain

_C1_IN_UTF8 = re.compile(rb"\xc2([\x80-\x9f])")


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def show(text: str = "", *, end: str = "\n") -> None:
    _write((plain(text) + end).encode())


def show_styled(text: str) -> None:
    """For text whose untrusted parts have been through `plain`."""
    colored = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    _write(f"{text if colored else click.unstyle(text)}\n".encode())


def show_json(encoded: bytes) -> None:
    _write(_C1_IN_UTF8.sub(lambda found: b"\\u00%02x" % found[1][0], encoded) + b"\n")


def tell(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@contextmanager
def as_a_program() -> Iterator[None]:
    # By default the collector takes a third of the service's start, and a fifth of a replay.
    gc.set_threshold(50_000)
    try:
        with reporting_errors():
            yield
    finally:
        # It would otherwise search every module for cycles on the way out.
        gc.freeze()


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except HelixError as error:
        tell(f"error: {error.with_hint}")
        sys.exit(1)
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("HELIX_LOG_LEVEL") == "debug":
            raise
        tell(f"error: Helix itself failed: {error!r}\nhint: HELIX_LOG_LEVEL=debug shows where")
        sys.exit(1)
