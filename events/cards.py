"""What can happen to a card."""

from typing import Any

from events.event import Event
from events.tracking import Errand, Finding, Grip, Tracking
from events.values import (
    Branching,
    Conversation,
    Outage,
    Outcome,
    Part,
    Priority,
    Spec,
    Stage,
    Status,
    Usage,
    Value,
)


class CardCreated(Event, frozen=True):
    """A card joined the backlog. One that an agent `proposed` waits for a person to start it."""

    project_id: str
    number: int
    name: str
    description: str
    priority: Priority
    type: str
    labels: tuple[str, ...] = ()
    just_do_it: bool = False
    agent: str = ""
    key: str = ""
    depends_on: tuple[str, ...] = ()
    unmet: tuple[str, ...] = ()
    proposed: bool = False
    tracking: Tracking | None = None
    errand: Errand | None = None
    branching: Branching | None = None


class CardStarted(Event, frozen=True):
    """Someone asked for the stage that is due; with `now`, past the review and landing limits."""

    now: bool = False


class CardStopped(Event, frozen=True):
    """Someone ended the card's run, and holds the card until it is started."""


class CardMoved(Event, frozen=True):
    """Someone rewrote the status by hand."""

    status: Status


class CardReset(Event, frozen=True):
    """Someone moved the card to the backlog, to begin afresh."""


class CardClosed(Event, frozen=True):
    """Someone moved the card to done, with no landing."""


class CardFailed(Event, frozen=True):
    """The card has no attempt left."""

    cause: str


class DependencyMet(Event, frozen=True):
    """A card that this one depends on is done."""

    dependency: str


class DependencyReopened(Event, frozen=True):
    """A card that this one depends on is no longer done."""

    dependency: str


class CardBudgetReached(Event, frozen=True):
    """The card has used up its budget, and is parked."""

    detail: str


class CardBudgetRaised(Event, frozen=True):
    """The card is within its budget again."""


class RunDispatched(Event, frozen=True):
    """The scheduler gave the card a slot. `waited_ms` is what it had waited for, and how long."""

    run_id: str
    stage: Stage
    attempt: int
    agent: str
    waited_ms: dict[str, int]
    model: str = ""
    effort: str = ""
    host: str = ""
    """The `helix worker` that it went to, or empty for the service."""


class RunClaimed(Event, frozen=True):
    """A worker took the run. No other can."""

    run_id: str
    worker: str


class AgentLaunched(Event, frozen=True):
    """The worktree is ready and the agent's process has started."""

    run_id: str
    pid: int
    branch: str


class NoticePosted(Event, frozen=True):
    """Something went wrong that does not hold the card up."""

    text: str


class RunEnded(Event, frozen=True):
    """The run's processes are gone. `usage` and `agent_ms` are this run's alone."""

    run_id: str
    outcome: Outcome
    detail: str = ""
    outage: Outage | None = None
    agent_ms: int = 0
    usage: Usage = Usage()
    conversation: Conversation | None = None


class RetryScheduled(Event, frozen=True):
    """The card keeps its slot, and backs off. `why` is for a fault not its own, such as a full disk."""

    retry_at: int
    why: str = ""


class RetryDue(Event, frozen=True):
    """The back-off is over."""


class SpecWritten(Event, frozen=True):
    """The spec is at its gate."""

    spec: Spec


class SpecApproved(Event, frozen=True):
    """The spec passed its gate."""

    comments: str = ""


class SpecRejected(Event, frozen=True):
    """The spec goes back for a revision."""

    comments: str
    changes: tuple[str, ...] = ()


class WorkSubmitted(Event, frozen=True):
    """The implementation is committed on the card's branch, and is at its gate.

    `lines` and `files`, the size of the change, are counted only where that decides on a review.
    Here and in a landing's events, the two commits are the primary repository's, and `parts` has every one's.
    """

    commit: str
    base_commit: str
    message: str
    lines: int = 0
    files: int = 0
    parts: tuple[Part, ...] = ()


class WorkApproved(Event, frozen=True):
    """The implementation passed its gate, and may land."""

    comments: str = ""


class WorkRejected(Event, frozen=True):
    """The implementation goes back for rework."""

    comments: str
    changes: tuple[str, ...] = ()


class VerifyFlaked(Event, frozen=True):
    """`verify` failed like this, and then passed on the same files."""

    problem: str
    output: str


class LandingPrepared(Event, frozen=True):
    """The base is about to move to `commit`, or past it in a batch. After a crash, this tells if it did."""

    commit: str
    parent: str
    parts: tuple[Part, ...] = ()


class LandingRejected(Event, frozen=True):
    """A conflict or a red `verify` sends the work back for a repair."""

    problem: str
    output: str
    conflict: bool = False


class RedBase(Value, frozen=True):
    """The tips that fail `verify`, and when the settings that they fail under were applied."""

    tips: tuple[str, ...]
    settings_stamp: int


class LandingBlocked(Event, frozen=True):
    """The base cannot move from `parent` to `commit`: the user's checkout is in the way, or it is `red`."""

    detail: str
    commit: str
    parent: str
    repository: str = ""
    red: RedBase | None = None


class LandingUnblocked(Event, frozen=True):
    """The way is clear, or the base has moved."""


class CardLanded(Event, frozen=True):
    """The work is on the base branch, and the card is done."""

    commit: str
    parent: str
    parts: tuple[Part, ...] = ()
    landed_with: str = ""
    """The card whose run landed it, if that was another."""


class WorktreeCleared(Event, frozen=True):
    """The worktree and branch are gone. Work that had not landed is under `kept_ref`."""

    kept_ref: str | None = None
    kept_beside: tuple[str, ...] = ()
    """The same for the repositories beside the primary, each as `REF in NAME`."""

    @property
    def kept(self) -> tuple[str, ...]:
        return (self.kept_ref, *self.kept_beside) if self.kept_ref else self.kept_beside


class CardReworded(Event, frozen=True):
    """The card's title or description was sharpened."""

    name: str
    description: str


class CardReprioritized(Event, frozen=True):
    """The card has another priority."""

    priority: Priority


class ChildAdded(Event, frozen=True):
    """The card waits for its child. An epic is done when all its children are."""

    child: str
    done: bool = False


class CardSuperseded(Event, frozen=True):
    """Another card does this one's work, and this one is done when that is."""

    by: str
    done: bool = False


class CardTaken(Event, frozen=True):
    """An autopilot run holds the card."""

    pilot_id: str
    grip: Grip


class CardReleased(Event, frozen=True):
    """The autopilot let go of the card, and ended its run if it had one."""

    why: str


class ReviewRequested(Event, frozen=True):
    """The build is large enough to be reviewed before its gate."""


class ReviewReported(Event, frozen=True):
    """A reviewing agent's verdict on the spec or the work at the card's gate."""

    findings: tuple[Finding, ...]
    summary: str = ""


class StageReported(Event, frozen=True):
    """One pass of an errand gave this result, which its stage's schema has validated."""

    result: dict[str, Any]


class CardsFiled(Event, frozen=True):
    """What became of the cards and changes that this card's run proposed."""

    created: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    duplicates: int = 0
