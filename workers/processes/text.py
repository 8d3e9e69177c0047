"""Turning what a process wrote into text that is safe to store and to show on a terminal."""

import codecs
import re

from orchestrator.domain.controls import STEERING

_UNPRINTABLE = re.compile(rf"\x1b\[[0-?]*[ -/]*[@-~]|[{STEERING}]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def shorten(text: str, limit: int) -> str:
    """Keeps both ends: output says what it is at the start, and how it went at the end."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [… {len(text) - 2 * half} characters …] {text[-half:]}"


class Tail:
    """The last characters of an output that arrives in chunks."""

    def __init__(self, limit: int) -> None:
        self.text = ""
        self._limit = limit
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, chunk: bytes) -> str:
        """Returns the chunk as text."""
        text = printable(self._decoder.decode(chunk))
        self.text = (self.text + text)[-self._limit :]
        return text
