"""A change as files and numbered lines, for a person to read."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from orchestrator.git.repository import PLAIN_DIFF, SUBMODULE_MODE, Repository

LARGEST_FILE_BYTES = 2 << 20
LONGEST_LINE = 2000

# Git takes a larger file for binary, and so never reads it.
_SETTINGS = (f"core.bigFileThreshold={LARGEST_FILE_BYTES}", "diff.suppressBlankEmpty=false")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_CHANGES = {"A": "added", "D": "deleted", "R": "renamed"}


class FileChange(Struct, frozen=True):
    path: str
    old_path: str | None
    change: str
    added: int
    removed: int
    binary: bool
    too_large: bool


class Line(Struct, frozen=True):
    kind: Literal["hunk", "context", "added", "removed", "note"]
    old: int | None
    new: int | None
    text: str


def changed_files(repository: Repository, parent: str, commit: str) -> list[FileChange]:
    arguments = (*PLAIN_DIFF, "-z", "--raw", "--numstat", "--end-of-options", parent, commit, "--")
    fields = repository.git(*arguments, settings=_SETTINGS).fields[::-1]
    entries = []
    while fields and fields[-1].startswith(":"):
        old_mode, new_mode, old_id, new_id, status = fields.pop()[1:].split()
        old_path = fields.pop() if status[0] == "R" else None
        sides = ((old_mode, old_id), (new_mode, new_id))
        blobs = [blob for mode, blob in sides if mode != SUBMODULE_MODE and int(mode)]
        entries.append((fields.pop(), old_path, _CHANGES.get(status[0], "modified"), blobs))
    counts = []
    for _, old_path, _, _ in entries:
        added, removed, _ = fields.pop().split("\t", 2)
        counts.append(None if added == "-" else (int(added), int(removed)))
        if old_path is not None:
            del fields[-2:]
    unread = [blob for entry, count in zip(entries, counts, strict=True) if not count for blob in entry[3]]
    large = _too_large(repository, unread)
    files = []
    for (path, old_path, change, blobs), count in zip(entries, counts, strict=True):
        too_large = not large.isdisjoint(blobs)
        files.append(
            FileChange(path, old_path, change, *(count or (0, 0)), not (count or too_large), too_large)
        )
    return files


def _too_large(repository: Repository, blobs: list[str]) -> set[str]:
    if not blobs:
        return set()
    sizes = repository.git("cat-file", "--batch-check=%(objectsize)", feed="\n".join(blobs).encode() + b"\n")
    pairs = zip(blobs, sizes.text.split("\n"), strict=True)
    return {blob for blob, size in pairs if size.isdecimal() and int(size) > LARGEST_FILE_BYTES}


def lines_of(repository: Repository, parent: str, commit: str, file: FileChange) -> Iterator[Line]:
    paths = filter(None, (file.old_path, file.path))
    arguments = (*PLAIN_DIFF, "--patch", "--end-of-options", parent, commit, "--", *paths)
    patch = repository.git(*arguments, settings=_SETTINGS).data.decode(errors="replace")
    heading, *rows = patch.removesuffix("\n").split("\n")
    old, new, in_hunk = 0, 0, False
    for row in rows:
        if row.startswith("diff --git "):
            # A file that became a link has two parts. Other headings are of a folder that took its name.
            if row != heading:
                return
            in_hunk = False
        elif hunk := _HUNK.match(row):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line("hunk", None, None, _cut(row))
        elif not in_hunk:
            if row.startswith(("old mode ", "new mode ")):
                yield Line("note", None, None, row)
        elif row[0] == "\\":
            yield Line("note", None, None, row[2:])
        elif row[0] == "+":
            yield Line("added", None, new, _cut(row[1:]))
            new += 1
        elif row[0] == "-":
            yield Line("removed", old, None, _cut(row[1:]))
            old += 1
        else:
            yield Line("context", old, new, _cut(row[1:]))
            old, new = old + 1, new + 1


def _cut(text: str) -> str:
    over = len(text) - LONGEST_LINE
    return f"{text[:LONGEST_LINE]}… ({over:,} more characters)" if over > 0 else text.removesuffix("\r")
