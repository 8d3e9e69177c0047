"""The archive of `--with-files`: a gzipped tar of the log and the files it names, closed by a manifest."""

import gzip
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import msgspec

from orchestrator.backup.errors import BadBackup
from orchestrator.git.shelf import Unlanded

LOG = "events.jsonl"
MANIFEST = "manifest.json"
RUNS = "runs"
ATTACHMENTS = "attachments"
HOSTED = "repositories"

_MEMBER = re.compile(
    r"events\.jsonl|manifest\.json|bundles/\w+\.bundle|runs/\w+/\w+/[^/\0]+"
    r"|attachments/\w+|repositories/[\w-]+\.bundle",
    re.ASCII,
)
_GZIP = b"\x1f\x8b"
_TAR, _TAR_OFFSET = b"ustar", 257


class Manifest(msgspec.Struct):
    files: int
    """How many come before it."""
    work: dict[str, Unlanded]


def bundle_name(project_id: str) -> str:
    return f"bundles/{project_id}.bundle"


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self.files = 0

    def add(self, name: str, content: IO[bytes], modified: float) -> None:
        """The content must not be changing, since a tar gives each file's size before its bytes."""
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = content.seek(0, os.SEEK_END), 0o600, int(modified)
        content.seek(0)
        self._tar.addfile(member, content)
        _forget_members(self._tar)
        self.files += 1


@contextmanager
def writing(target: IO[bytes], work: dict[str, Unlanded], now: float) -> Iterator[Writer]:
    with (
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=target) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        writer = Writer(tar)
        yield writer
        # The standard library's JSON, since msgspec's cannot carry file names that are not UTF-8.
        manifest = json.dumps(msgspec.to_builtins(Manifest(writer.files, work)))
        writer.add(MANIFEST, io.BytesIO(manifest.encode()), now)


@contextmanager
def opening(source: IO[bytes], folder: Path) -> Iterator[tuple[IO[bytes], Manifest | None]]:
    """The log of either form, gzipped or not. An archive is first unpacked into the folder."""
    with ExitStack() as stack:
        if not source.seekable() or source.tell():
            spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))
            shutil.copyfileobj(source, spool)
            spool.seek(0)
            source = spool
        try:
            if _has(source, _GZIP):
                source = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=source, mode="rb")))
            manifest = None
            if _has(source, _TAR, _TAR_OFFSET):
                manifest = _unpack(source, folder)
                source = stack.enter_context((folder / LOG).open("rb"))
            yield source, manifest
        except EOFError:
            raise BadBackup("the file is cut short") from None
        except (gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
            raise BadBackup(f"the file is damaged or cut short: {error}") from None


def _has(source: IO[bytes], magic: bytes, offset: int = 0) -> bool:
    start = source.read(offset + len(magic))
    source.seek(0)
    return start[offset:] == magic


def _unpack(source: IO[bytes], folder: Path) -> Manifest:
    files = 0
    with tarfile.open(fileobj=source, mode="r|") as tar:
        while member := tar.next():
            _forget_members(tar)
            _check(member)
            if content := tar.extractfile(member):
                path = folder / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                files += 1
    # gzip checks its sum only at its end, which lies past that of the tar.
    while source.read(1 << 20):
        pass
    for name in (LOG, MANIFEST):
        if not (folder / name).exists():
            raise BadBackup(f"the archive has no {name}, so it is cut short or is no Helix export")
    try:
        manifest = msgspec.convert(json.loads((folder / MANIFEST).read_bytes()), Manifest)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadBackup(f"the archive's {MANIFEST} is damaged: {error}") from None
    if manifest.files != files - 1:
        raise BadBackup(f"the archive has {files - 1:,} files, and its manifest says {manifest.files:,}")
    return manifest


def _check(member: tarfile.TarInfo) -> None:
    name, distrust = member.name, "`helix export` did not write this archive: do not trust it"
    if name.startswith("/") or ".." in name.split("/"):
        raise BadBackup(f"the archive's member {name} would leave the home", distrust)
    if member.isdir():
        return
    if not member.isreg() or member.issparse():
        raise BadBackup(f"the archive's member {name} is a link or a special file", distrust)
    if not _MEMBER.fullmatch(name) or name.endswith("/."):
        raise BadBackup(
            f"the archive's member {name} is no part of an export", "if a newer Helix wrote it, upgrade"
        )


def _forget_members(tar: tarfile.TarFile) -> None:
    """Even a stream keeps a list of them, which would grow with the number of runs."""
    tar.members.clear()  # type: ignore[attr-defined]
