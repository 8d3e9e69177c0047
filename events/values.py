"""Values that events carry. They are part of the stored format: add fields only with a default."""

from enum import StrEnum
from typing import Self

from msgspec import Struct


class Value(Struct, frozen=True, gc=False):
    """An immutable part of an event."""


class Status(StrEnum):
    BACKLOG = "backlog"
    QUEUED_SPEC_GENERATION = "queued_spec_generation"
    SPEC_GENERATION = "spec_generation"
    SPEC_REVIEW = "spec_review"
    SPEC_REVISION = "spec_revision"
    SPEC_APPROVED = "spec_approved"
    SPEC_FAILED = "spec_failed"
    QUEUED_IMPLEMENTATION = "queued_implementation"
    IMPLEMENTATION_QUEUED = "implementation_queued"
    IMPLEMENTATION = "implementation"
    IMPLEMENTATION_REVIEW = "implementation_review"
    IMPLEMENTATION_FAILED = "implementation_failed"
    PULL_REQUEST = "pull_request"
    DONE = "done"


class Priority(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Stage(StrEnum):
    """What a run does. An agent serves every stage but `LAND`. Those after `REVIEW` are errands."""

    SPEC = "spec"
    IMPLEMENT = "implement"
    LAND = "land"
    REVIEW = "review"
    CHECK = "check"
    FRAME = "frame"
    DESIGN = "design"
    EVOLVE = "evolve"
    ALIGN = "align"
    POLISH = "polish"
    BACKFILL = "backfill"
    EXPERIMENT = "experiment"


class Outcome(StrEnum):
    """How a run ended. Only the first two use up an attempt. Only a landing can be `REFUSED`."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    REFUSED = "refused"


class Outage(StrEnum):
    """Why an agent cannot work, through no fault of a card."""

    RATE_LIMIT = "rate_limit"
    PROVIDER = "provider"
    LOGIN = "login"
    MISSING_CLI = "missing_cli"
    SANDBOX = "sandbox"
    FAILING = "failing"


class Usage(Value, frozen=True):
    """`input_tokens` includes `cached_tokens`. `cost_usd` is None where the agent reports no cost."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> "Usage":
        unpriced = self.cost_usd is None and other.cost_usd is None
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if unpriced else (self.cost_usd or 0.0) + (other.cost_usd or 0.0),
        )


class Conversation(Value, frozen=True):
    """An agent's session. `total` is its usage so far, since the CLIs report running totals."""

    runtime: str
    id: str
    total: Usage = Usage()
    account: str = ""


class Spec(Value, frozen=True):
    """The text of `requirements.md`, `design.md` and `tasks.md`."""

    requirements: str
    design: str
    tasks: str


class Attachment(Value, frozen=True):
    id: str
    filename: str
    mime_type: str
    size_bytes: int
    caption: str = ""


class Branching(Value, frozen=True):
    """A card's own base, prefix for its branch's name, or a branch whose commits it starts from."""

    base: str = ""
    prefix: str = ""
    start: str = ""
    name: str = ""
    """The whole name of its branch, where that was chosen."""


class Part(Value, frozen=True):
    """A card's change to one repository: all that `commit` has and `parent` lacks."""

    repository: str
    commit: str
    parent: str

    @property
    def moves(self) -> bool:
        return self.commit != self.parent
