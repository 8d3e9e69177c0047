"""The result file, which the agent writes and nobody should trust."""

import os
import stat
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from events.errors import HelixError
from orchestrator.autopilot.results import ProposedCards
from workers.agents.interface import Report
from workers.processes.text import printable

MAX_BYTES = 1 << 20

_Tokens = Annotated[int, Meta(ge=0, le=10**12)]
T = TypeVar("T")


class InvalidResult(HelixError):
    def __init__(self, cause: str, source: str = "the result file (HELIX_RESULT_FILE)") -> None:
        super().__init__(f"{source} is invalid: {cause}")


class _Usage(Struct):
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0
    cost_usd: Annotated[float, Meta(ge=0, le=10**6)] | None = None


class Result(Struct):
    commit_message: Annotated[str, Meta(max_length=100_000)] | None = None
    usage: _Usage | None = None
    cards: ProposedCards = ()
    retry_after_seconds: Annotated[float, Meta(ge=0, le=366 * 86_400)] | None = None
    whole: dict[str, Any] | None = None

    def added_to(self, report: Report) -> Report:
        message = (self.commit_message or "").strip()
        return replace(report, commit_message=message, cards=self.cards, result=self.whole)


def read_result(path: Path) -> Result:
    """The file is optional: without one the result is empty."""
    try:
        whole = _tidy(msgspec.json.decode(_read_plain_file(path), type=dict[str, Any]))
        return msgspec.convert(whole | {"whole": whole}, Result)
    except FileNotFoundError:
        return Result()
    except OSError as error:
        raise InvalidResult(f"it cannot be opened as a plain file ({error.strerror})") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidResult(str(error)) from error


def validated(report: Report, result_type: type[T]) -> T:
    """No result at all passes only for a type whose every key is optional."""
    if report.result is None and report.result_error:
        raise InvalidResult(report.result_error, "the result")
    try:
        return msgspec.convert(_tidy(report.result or {}), result_type)
    except (msgspec.ValidationError, RecursionError) as error:
        cause = f"the agent gave none ({error})" if report.result is None else str(error)
        raise InvalidResult(cause, "the result") from error


def _tidy(value: Any) -> Any:
    """A null is an absent key, and text loses its control characters."""
    match value:
        case dict():
            return {key: _tidy(item) for key, item in value.items() if item is not None}
        case list():
            return [_tidy(item) for item in value]
        case str():
            return printable(value)
    return value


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
