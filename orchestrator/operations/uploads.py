"""Files on their way to becoming attachments. They are staged first, so no transaction waits for a copy."""

import codecs
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import IO

import filetype
from msgspec import Struct

from events.database import Deadlocked, InDoubt
from events.errors import HelixError, TooLarge
from events.values import Attachment
from orchestrator.domain.bounds import ATTACHMENT_BYTES
from orchestrator.git.disk import flush_folder
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.homes import need_the_services_home

CHUNK_BYTES = 1 << 20
NAME_BYTES = 200
ABANDONED_SECONDS = 3600
_BY_ENDING = {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".csv": "text/csv",
    ".svg": "image/svg+xml",
}
_SNIFFED = {f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")} | {
    f"application/{kind}" for kind in ("pdf", "gzip", "zip")
}


class Upload(Struct, frozen=True):
    token: str
    filename: str
    caption: str = ""


def checked_name(given: str) -> str:
    """Only the base name is kept. A Windows path is split too, since a browser there may send one."""
    path = PureWindowsPath(given)
    if ".." in path.parts or not path.name or path.name.startswith(".") or not path.name.isprintable():
        raise HelixError(
            f"{given!r} cannot be an attachment's name", "give it a plain name with no leading dot"
        )
    if len(path.name.encode()) > NAME_BYTES:
        raise HelixError(f"an attachment's name may have {NAME_BYTES} bytes")
    return path.name


def stage(home: Home, source: IO[bytes], filename: str, caption: str = "") -> Upload:
    upload = Upload(secrets.token_hex(16), checked_name(filename), caption)
    home.uploads.mkdir(exist_ok=True)
    _clear_abandoned(home)
    path = home.uploads / upload.token
    try:
        with path.open("wb") as file:
            while chunk := source.read(CHUNK_BYTES):
                if file.tell() + len(chunk) > ATTACHMENT_BYTES:
                    raise TooLarge(
                        f"{upload.filename} is larger than the {ATTACHMENT_BYTES >> 20} MiB allowed"
                    )
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return upload


@contextmanager
def stored(engine: Engine, uploads: Sequence[Upload]) -> Iterator[list[Attachment]]:
    """The files are in place before the block records them, and are removed if it fails: all or nothing."""
    home, attachments = engine.home, []
    try:
        if uploads:
            need_the_services_home(engine, "attachments")
        for upload in uploads:
            staged = home.uploads / upload.token
            if not re.fullmatch(r"[0-9a-f]{32}", upload.token) or not staged.exists():
                raise HelixError(f"the upload of {upload.filename} is gone", "attach it again")
            name = checked_name(upload.filename)
            attachment = Attachment(
                engine.new_id("att"),
                name,
                _mime_type(staged, name),
                staged.stat().st_size,
                upload.caption[:1000],
            )
            attachments.append(attachment)
            home.attachment(attachment.id).parent.mkdir(exist_ok=True)
            staged.rename(home.attachment(attachment.id))
        if attachments:
            flush_folder(home.attachment(attachments[0].id).parent)
        yield attachments
    except InDoubt:
        # The log may name them.
        raise
    except Deadlocked:
        # The operation is tried again.
        for upload, attachment in zip(uploads, attachments, strict=True):
            home.attachment(attachment.id).rename(home.uploads / upload.token)
        raise
    except BaseException:
        for attachment in attachments:
            home.attachment(attachment.id).unlink(missing_ok=True)
        discard(home, uploads)
        raise


def discard(home: Home, uploads: Sequence[Upload]) -> None:
    for upload in uploads:
        if upload.token.isalnum():
            with suppress(OSError):
                (home.uploads / upload.token).unlink()


def remove_files(home: Home, card_id: str, attachment_ids: Sequence[str]) -> None:
    shutil.rmtree(home.runs / card_id, ignore_errors=True)
    for attachment_id in attachment_ids:
        home.attachment(attachment_id).unlink(missing_ok=True)


def _clear_abandoned(home: Home) -> None:
    for path in home.uploads.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()


def _mime_type(path: Path, name: str) -> str:
    with path.open("rb") as file:
        head = file.read(8192)
    by_ending = _BY_ENDING.get(Path(name).suffix.lower())
    if by_ending == "image/svg+xml" and re.search(rb"(?i)<(\w+:)?script", path.read_bytes()):
        raise HelixError(f"{name} holds a script", "remove it, or attach a PNG")
    if not by_ending and (sniffed := filetype.guess_mime(head) if head else None) in _SNIFFED:
        return str(sniffed)
    if b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return by_ending or "text/plain"
    raise HelixError(
        f"{name} is not of a kind that can be attached", "attach text, an image, a PDF, or a zip of it"
    )
