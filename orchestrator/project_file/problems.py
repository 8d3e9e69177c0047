"""What is wrong with a project file, and where."""

import heapq
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

from events.errors import HelixError

Notices = list[tuple[int, str]]
"""Lines of the file, each with something that was accepted there but is worth a word."""

QUOTED_CHARACTERS = 60


class Problem(HelixError):
    def __init__(self, line: int, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.line = line


def quoted(text: str) -> str:
    """Short, and with invisible characters spelled out."""
    return repr(text if len(text) <= QUOTED_CHARACTERS else text[:QUOTED_CHARACTERS] + "…")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known name, or nothing if none is near."""
    word = word[:QUOTED_CHARACTERS].lower()
    names = {name[:QUOTED_CHARACTERS].lower(): name for name in known}
    matcher = SequenceMatcher(b=word)

    def likeness(name: str) -> float:
        matcher.set_seq1(name)
        return matcher.quick_ratio()

    # The exact comparison is quadratic, and there may be thousands of titles.
    nearest = get_close_matches(word, heapq.nlargest(50, names, key=likeness), n=1)
    return f"did you mean {quoted(names[nearest[0]])}?" if nearest else ""
