"""A page of a run's log, cut at line ends, as blocks that a reader can fold.

The marks are those that `workers/agents/rendering.py` writes.
"""

import codecs
import io
from typing import BinaryIO, Literal

from msgspec import Struct

PAGE_BYTES = 64 << 10
_CALL, _MORE_OF_CALL, _OUTPUT, _NOTICE = "$ ", "> ", "    ", "! "


class Block(Struct):
    kind: Literal["text", "tool", "output", "notice"]
    """An `output` carries on the last block of the page before."""
    offset: int
    text: str
    output: str = ""


class Page(Struct):
    start: int
    end: int
    size: int
    ended: bool
    blocks: list[Block]


def page_of(file: BinaryIO, before: int | None, after: int | None, *, ended: bool) -> Page:
    size = file.seek(0, io.SEEK_END)
    if after is None:
        end = size if before is None else min(before, size)
        start = max(end - PAGE_BYTES, 0)
    else:
        start = min(after, size)
        end = min(start + PAGE_BYTES, size)
    file.seek(start)
    data = file.read(end - start)
    if after is None and start:
        skipped = _first_boundary(data)
        start, data = start + skipped, data[skipped:]
    # The last line may go on past the page, or be half written.
    if before is None and not (ended and end == size):
        whole = data.rfind(b"\n") + 1
        is_long = len(data) > PAGE_BYTES // 2
        data = data[: whole or (codecs.utf_8_decode(data, "replace")[1] if is_long else 0)]
    return Page(start, start + len(data), size, ended, _blocks(data, start))


def _first_boundary(data: bytes) -> int:
    """The start of a block if there is one near, else of a line, else of a character."""
    first = at = data.find(b"\n", 0, -1) + 1
    while 0 < at < len(data) // 2:
        if not data.startswith((_OUTPUT.encode(), _MORE_OF_CALL.encode(), b"\n"), at):
            return at
        at = data.find(b"\n", at, -1) + 1
    return first or next((at for at, byte in enumerate(data[:4]) if byte & 0xC0 != 0x80), 0)


def _blocks(data: bytes, offset: int) -> list[Block]:
    blocks: list[Block] = []
    for raw in io.BytesIO(data):
        line, last = raw.decode(errors="replace"), blocks[-1] if blocks else None
        is_output = line.startswith(_OUTPUT) or not line.strip()
        if line.startswith(_CALL):
            blocks.append(Block("tool", offset, line.removeprefix(_CALL)))
        elif line.startswith(_NOTICE):
            blocks.append(Block("notice", offset, line.removeprefix(_NOTICE)))
        elif last is None and offset and is_output:
            blocks.append(Block("output", offset, line.removeprefix(_OUTPUT)))
        elif last and last.kind == "tool" and not last.output and line.startswith(_MORE_OF_CALL):
            last.text += line.removeprefix(_MORE_OF_CALL)
        elif last and last.kind == "tool" and is_output:
            last.output += line.removeprefix(_OUTPUT)
        elif last and last.kind == "output" and is_output:
            last.text += line.removeprefix(_OUTPUT)
        elif last and last.kind == "text":
            last.text += line
        else:
            blocks.append(Block("text", offset, line))
        offset += len(raw)
    for block in blocks:
        if block.kind in ("tool", "notice"):
            block.text = block.text.rstrip("\n")
    return blocks
