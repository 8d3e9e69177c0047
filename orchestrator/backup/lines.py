"""The log as JSON Lines: a header, the stored rows, and a closing line that vouches for them."""

import codecs
import hashlib
from collections.abc import Iterator
from typing import IO, Annotated, Any, NoReturn, TypeVar

import msgspec
import sqlalchemy as sa

from events import log, rows
from events.database import FORMAT
from orchestrator.backup.errors import BadBackup
from orchestrator.domain.times import stamp

LAYOUT = 1
"""Of the file itself. `FORMAT` is that of the events in it."""

LONGEST_LINE_BYTES = 64 << 20
LAST_TIME = 253_402_300_799_999
"""The end of the year 9999, past which no time can be shown."""

# Ids become the names of folders in the home.
Id = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_]{1,100}\Z")]
IdOrNone = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_]{0,100}\Z")]
"""Empty in the directory's stream, which belongs to no project."""
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
T = TypeVar("T")


class Header(msgspec.Struct):
    helix_export: int
    format: str = ""
    events: int = 0
    exported_at: str = ""


class Row(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    position: Count
    stream: Id
    version: Count
    project_id: IdOrNone
    at: Annotated[int, msgspec.Meta(ge=0, le=LAST_TIME)]
    actor: str
    cause: Count | None
    type: str
    schema_version: Count
    data: msgspec.Raw


class Closing(msgspec.Struct):
    end_of_export: int
    sha256: str
    """Of the rows' lines, each ended by a line feed."""


def write_log(db: sa.Connection, target: IO[bytes], now: int) -> int:
    """Gives the number of events."""
    encoder, digest = msgspec.json.Encoder(), hashlib.sha256()
    count, _ = log.head(db)
    target.write(encoder.encode(Header(LAYOUT, FORMAT, count, stamp(now))) + b"\n")
    columns = [log.EVENTS.c[name] for name in Row.__struct_fields__]
    query = sa.select(*columns).order_by(log.EVENTS.c.position)
    for page in rows.pages(db, query, log.FOLDED_AT_ONCE):
        stored = [Row(*row[:-1], msgspec.Raw(row[-1])) for row in page]  # type: ignore[call-arg]
        lines = encoder.encode_lines(stored)
        digest.update(lines)
        target.write(lines)
    target.write(encoder.encode(Closing(count, digest.hexdigest())) + b"\n")
    return count


def read_log(source: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The rows as they were stored. They can be trusted only once the last has been read without error."""
    lines = _lines(source)
    count = _header(next(lines, (1, b""))[1]).events
    digest, last_at = hashlib.sha256(), 0
    for position in range(1, count + 1):
        number, line = next(lines, None) or _cut_short(f"after event {position - 1:,} of {count:,}")
        if line.startswith(b'{"end_of_export"'):
            raise BadBackup(f"the log has a gap: it closes after event {position - 1:,} of {count:,}")
        row = _decode(line, Row, number, lines)
        if row.position != position:
            raise BadBackup(f"the log has a gap: line {number} holds event {row.position}, not {position}")
        if row.at < last_at:
            raise BadBackup(f"line {number} is damaged: its time is before that of the event above it")
        last_at = row.at
        digest.update(line + b"\n")
        stored = msgspec.structs.asdict(row)
        stored["data"] = str(row.data, "utf-8", "replace")
        yield stored
    number, line = next(lines, None) or _cut_short("before its closing line")
    if _decode(line, Closing, number, lines) != Closing(count, digest.hexdigest()):
        raise BadBackup("the file is damaged or was edited: its events do not match their checksum")
    for number, _ in lines:
        raise BadBackup(f"line {number} comes after the closing line", "import one export at a time")


def _lines(source: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: source.readline(LONGEST_LINE_BYTES), b""), 1):
        if len(line) == LONGEST_LINE_BYTES:
            raise BadBackup(f"line {number} is longer than any event can be")
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, line


def _cut_short(where: str) -> NoReturn:
    raise BadBackup(f"the file is cut short: it ends {where}")


def _header(line: bytes) -> Header:
    if not line:
        raise BadBackup("the file is empty")
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadBackup("the file is UTF-16 text", "save it as UTF-8, or write it with `helix export -o`")
    try:
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, UnicodeError):
        raise BadBackup(
            "the file does not begin with the header of a Helix export", "make one with `helix export`"
        ) from None
    if header.helix_export > LAYOUT or header.format > FORMAT:
        raise BadBackup(
            f"the file has format {header.helix_export}.{header.format}, from a newer Helix; "
            f"this one reads up to {LAYOUT}.{FORMAT}",
            "upgrade Helix",
        )
    return header


def _decode(line: bytes, kind: type[T], number: int, rest: Iterator[tuple[int, bytes]]) -> T:
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if "truncated" in str(error) and next(rest, None) is None:
            raise BadBackup(f"the file is cut short: it ends within line {number}") from None
        raise BadBackup(f"line {number} is damaged: {error}") from None
