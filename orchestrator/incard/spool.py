"""Helix's end of a spool: the folder through which `board` talks from inside a sandbox that has no sockets.

Whoever can write in the folder speaks for its card, and may put anything there. So it is held open from
the start, no link in it is followed, and only plain files of a bounded size are read.
"""

import os
import re
import select
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import structlog

from orchestrator.git.disk import discard
from orchestrator.incard.client import BELL, NAME_BYTES, REPLY, REQUEST
from orchestrator.incard.grammar import REQUEST_BYTES
from orchestrator.incard.wire import Answer, Reply, Request, refusal, respond

_NAME = re.compile(rb"([0-9a-f]{%d})\n" % (2 * NAME_BYTES))
_BELL_BYTES = 1 << 16
_REST_MS = 20
"""After a ring that brought no request, so that noise cannot keep a core busy."""

logger = structlog.get_logger()


@contextmanager
def serving(folder: Path, answer: Answer) -> Iterator[None]:
    """Makes the folder, and answers what arrives in it, one request at a time, until the block ends."""
    with ExitStack() as stack:
        folder.mkdir(mode=0o700, parents=True)
        stack.callback(discard, folder)
        stack.callback(_Spool(folder, answer).close)
        yield


class _Spool:
    """Its thread sleeps in the kernel until the bell rings."""

    def __init__(self, folder: Path, answer: Answer) -> None:
        self._answer = answer
        self._busy = threading.Lock()
        self._closed = False
        with ExitStack() as opened:

            def kept(descriptor: int) -> int:
                opened.callback(os.close, descriptor)
                return descriptor

            self._folder = kept(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            os.mkfifo(folder / BELL, 0o600)
            # Open for writing too, it never reads as ended.
            self._bell = kept(os.open(folder / BELL, os.O_RDWR | os.O_NONBLOCK))
            # A read-only mount does not keep another card's agent from reading it empty.
            os.fchmod(self._bell, 0o200)
            self._closing, self._close = map(kept, os.pipe())
            threading.Thread(target=self._serve, name="spool", daemon=True).start()
            self._opened = opened.pop_all()

    def close(self) -> None:
        """Waits for the request in hand, if there is one, and not for the thread."""
        self._closed = True
        with self._busy:
            os.write(self._close, b"\n")

    def _serve(self) -> None:
        either, closing = select.poll(), select.poll()
        for poll, descriptor in ((either, self._bell), (either, self._closing), (closing, self._closing)):
            poll.register(descriptor, select.POLLIN)
        while all(descriptor != self._closing for descriptor, _ in either.poll()):
            rung = b""
            with suppress(BlockingIOError):
                rung = os.read(self._bell, _BELL_BYTES)
            if not sum(self._take(name.decode()) for name in _NAME.findall(rung)):
                closing.poll(_REST_MS)
        self._opened.close()

    def _take(self, name: str) -> bool:
        with self._busy, suppress(OSError):
            if not self._closed:
                self._write(name + REPLY, respond(self._claim(name + REQUEST), self._answered))
                return True
        return False

    def _answered(self, request: Request) -> Reply:
        try:
            return self._answer(request)
        except Exception as error:
            logger.exception("a board command failed inside Helix")
            return refusal(f"Helix itself failed: {error!r}")

    def _claim(self, name: str) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        descriptor = os.open(name, flags, dir_fd=self._folder)
        try:
            found = os.fstat(descriptor)
            os.unlink(name, dir_fd=self._folder)
            is_plain = stat.S_ISREG(found.st_mode) and found.st_nlink == 1
            return os.read(descriptor, min(found.st_size, REQUEST_BYTES + 1)) if is_plain else b""
        finally:
            os.close(descriptor)

    def _write(self, name: str, content: bytes) -> None:
        draft, folder = f"{name}.draft", self._folder
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.write(content)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
