"""Changes as a reviewer's prompt shows them."""

from collections.abc import Sequence

from msgspec import Struct

from orchestrator.autopilot.review_scope import Span
from orchestrator.git.repository import Repository
from workers.processes.text import printable, shorten

PATCH_CHARACTERS = 200_000
STAT_CHARACTERS = 4000


class Diff(Struct, frozen=True):
    """One that is not `whole` has only its list of files, and the reviewer reads the rest with git."""

    span: Span
    text: str
    whole: bool


def diffs_of(repository: Repository, spans: Sequence[Span]) -> list[Diff]:
    diffs, room = [], PATCH_CHARACTERS
    for span in spans:
        data = repository.diff(span.old, span.new)
        whole = len(data) <= room
        text = (data if whole else repository.diff(span.old, span.new, stat=True)).decode(errors="replace")
        text = text if whole else shorten(text, STAT_CHARACTERS)
        room -= len(text)
        diffs.append(Diff(span, printable(text), whole))
    return diffs
