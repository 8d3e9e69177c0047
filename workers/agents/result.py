"""The result file, which the agent writes and nobody should trust."""

import os
import stat
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from workers.agents.interface import ProposedCard, Report
from workers.processes.text import printable

MAX_BYTES = 1 << 20

_Tokens = Annotated[int, Meta(ge=0, le=10**12)]


class InvalidResult(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the result file (HELIX_RESULT_FILE) is invalid: {cause}")


class _Usage(Struct):
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0
    cost_usd: Annotated[float, Meta(ge=0, le=10**6)] | None = None


class _Card(Struct):
    title: Annotated[str, Meta(max_length=500, pattern=r"\S")]
    description: Annotated[str, Meta(max_length=100_000)] = ""


class Result(Struct):
    commit_message: Annotated[str, Meta(max_length=100_000)] | None = None
    usage: _Usage | None = None
    cards: Annotated[list[_Card], Meta(max_length=100)] | None = None
    retry_after_seconds: Annotated[float, Meta(ge=0, le=366 * 86_400)] | None = None

    def added_to(self, report: Report) -> Report:
        cards = tuple(ProposedCard(printable(c.title), printable(c.description)) for c in self.cards or ())
        return replace(report, commit_message=printable(self.commit_message or "").strip(), cards=cards)


def read_result(path: Path) -> Result:
    """The file is optional: without one the result is empty."""
    try:
        return msgspec.json.decode(_read_plain_file(path), type=Result)
    except FileNotFoundError:
        return Result()
    except OSError as error:
        raise InvalidResult(f"it cannot be opened as a plain file ({error.strerror})") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidResult(str(error)) from error


def _read_plain_file(path: Path) -> bytes:
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        # Without O_NONBLOCK, opening a FIFO would wait for a writer.
        descriptor = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise InvalidResult("it is not a plain file")
        data = os.read(descriptor, MAX_BYTES + 1)
    finally:
        os.close(descriptor)
    if len(data) > MAX_BYTES:
        raise InvalidResult(f"it is larger than {MAX_BYTES >> 20} MiB")
    return data
