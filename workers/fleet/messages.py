"""What a worker asks of the service. Each request may be answered twice with no harm."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from events.event import DECODERS, encode
from orchestrator.domain.runs import Ending

RUNS_CHANGED, PROJECTS_CHANGED = "runs", "projects"
"""What the service may say unasked, on a worker's channel."""


class Message(Struct, frozen=True, tag=True):
    pass


class Fetch(Message, frozen=True):
    """One repository's part of what a run needs. The first of `commits` is the worker's tip of the base."""

    card_id: str
    run_id: str
    place: str
    commits: list[str]


class Fetched(Struct, frozen=True):
    """It comes with a pack of what is `wanted`, less what both sides were `known` to have."""

    wanted: list[str]
    known: list[str]
    branches: dict[str, str]
    shelf: str | None
    object_format: str
    info: dict[str, bytes]
    """The files of the repository's `info` folder that decide what a commit takes."""


class Keep(Message, frozen=True):
    """Refs under the card's own prefix, its worktree's shelf among them. It comes with their pack."""

    card_id: str
    run_id: str
    place: str
    refs: dict[str, str]
    known: list[str]


class ReadAttachment(Message, frozen=True):
    attachment_id: str


class ReadTranscript(Message, frozen=True):
    card_id: str
    run_id: str


class Piece(Struct, frozen=True):
    """Part of a file in a run's folder. One at offset 0 replaces the file."""

    card_id: str
    run_id: str
    name: str
    offset: int
    data: bytes


class Append(Message, frozen=True):
    """The answer is what the same projects' runs on other hosts have spent, as pieces."""

    pieces: list[Piece]


class Finish(Message, frozen=True):
    card_id: str
    rest: bytes
    result: tuple[str, int, str] | None

    @classmethod
    def of(cls, card_id: str, ending: Ending) -> "Finish":
        event = ending.result
        result = (type(event).__name__, event.schema_version(), encode(event)) if event else None
        return cls(card_id, msgspec.json.encode(replace(ending, result=None)), result)

    @property
    def ending(self) -> Ending:
        result = self.result and DECODERS[self.result[:2]](self.result[2])
        return replace(msgspec.json.decode(self.rest, type=Ending), result=result)


Request = Fetch | Keep | ReadAttachment | ReadTranscript | Append | Finish
