"""JSON Lines from an agent CLI, read in bounded memory."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_LINE_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 16

Record = dict[str, Any]


class Records:
    """Splits chunks into records. A line that is not one, or is too long to parse, comes out as text."""

    def __init__(self) -> None:
        self._line = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Record | str]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._extend(end)
            line, self._line = self._line, bytearray()
            if len(line) > MAX_LINE_BYTES:
                yield "[a record too long to show]"
            elif line.strip():
                yield parse(line.decode(errors="replace"))
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        if len(self._line) <= MAX_LINE_BYTES:
            self._line += piece


def chunks_of(path: Path) -> Iterator[bytes]:
    """A file that cannot be read is empty. A last line gets its newline."""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError:
        return
    yield b"\n"


def records_in(path: Path) -> Iterator[Record]:
    records = Records()
    for chunk in chunks_of(path):
        yield from (record for record in records.feed(chunk) if isinstance(record, dict))


def parse(line: str) -> Record | str:
    try:
        # Unlike msgspec, json takes the half of a surrogate pair that a CLI leaves where it cuts text.
        value = json.loads(line)
    except (ValueError, RecursionError):
        return line
    return value if isinstance(value, dict) else line
