"""A card's state: the fold of its own stream.

`step` is where the work really stands. The status that people see is derived from it (see `status.py`),
so a move by hand can relabel a card without launching or approving anything.
"""

from enum import IntEnum, StrEnum
from typing import TypeVar

from msgspec import Struct, field

from events.cards import LandingBlocked, LandingPrepared, LandingRejected, StageReported, WorkSubmitted
from events.in_card import CardHandedIn
from events.pulls import PullRequest
from events.tracking import Errand, Grip, Tracking
from events.values import Attachment, Branching, Conversation, Priority, Spec, Stage, Status, Usage


class Step(IntEnum):
    SPEC = 0
    SPEC_GATE = 1
    IMPLEMENT = 2
    WORK_GATE = 3
    LAND = 4


STAGES = {Step.SPEC: Stage.SPEC, Step.IMPLEMENT: Stage.IMPLEMENT, Step.LAND: Stage.LAND}
"""The steps that a run takes. The others are gates."""
SPEC_STEPS = (Step.SPEC, Step.SPEC_GATE)
AGENT_STEPS = (Step.SPEC, Step.IMPLEMENT)


class Lane(StrEnum):
    PLANNING = "planning"
    IMPLEMENTATION = "implementation"
    REVIEW = "review"
    LANDING = "landing"


class Hold(StrEnum):
    """Why the scheduler leaves a card alone until someone starts it."""

    STOPPED = "stopped"
    MOVED = "moved"
    PROPOSED = "proposed"
    INELIGIBLE = "ineligible"
    CHILDLESS = "childless"
    CLOSED = "closed"
    ASKED = "asked"


S = TypeVar("S", bound=type[Struct])


def _quick_to_change(kind: S) -> S:
    """msgspec's own setter keeps Python from storing straight into a slot, which is seven times as fast.

    That setter only tells the cycle collector of the new value, so a struct with `gc=False` can do without.
    """
    assert not kind.__struct_config__.gc
    for name in ("__setattr__", "__delattr__"):
        setattr(kind, name, getattr(object, name))
    return kind


@_quick_to_change
class Run(Struct, gc=False):
    id: str
    stage: Stage
    attempt: int
    agent: str
    position: int
    """Of the event that dispatched it, which is the cause of the run's other events."""
    dispatched_at: int
    model: str = ""
    effort: str = ""
    host: str = ""
    worker: str | None = None
    launched_at: int | None = None
    stopping: bool = False


@_quick_to_change
class Phase(Struct, gc=False):
    started_at: int | None = None
    completed_at: int | None = None
    attempts: int = 0
    working_ms: int = 0
    review_ms: int = 0


class Verdict(Struct, frozen=True, gc=False):
    """What someone said at a gate."""

    stage: Stage
    approved: bool
    by: str
    at: int
    comments: str
    changes: tuple[str, ...] = ()

    @property
    def has_words(self) -> bool:
        return bool(self.comments or self.changes)


class Note(Struct, frozen=True, gc=False):
    by: str
    at: int
    text: str
    question: bool = False


class Shift(Struct, frozen=True, gc=False):
    """A run whose agent worked in the card's worktree."""

    agent: str
    run_id: str


class Opening(Struct, frozen=True, gc=False):
    """A person has taken the card over, and found its worktrees at `commits`."""

    id: str
    by: str
    at: int
    commits: tuple[str, ...] = ()


class Attached(Struct, frozen=True, gc=False):
    file: Attachment
    by: str
    at: int


@_quick_to_change
class Card(Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str
    project_id: str
    number: int
    name: str
    description: str
    priority: Priority
    type: str
    labels: tuple[str, ...]
    just_do_it: bool
    agent: str
    key: str
    depends_on: tuple[str, ...]
    unmet: tuple[str, ...]
    created_at: int
    created_by: str
    updated_at: int = 0
    version: int = 0
    usage: Usage = Usage()
    run: Run | None = None
    lane: Lane | None = None
    stale_tree: bool = False
    """Its worktree is finished with, and is still to be cleared."""
    kept_refs: tuple[str, ...] = ()
    tracking: Tracking | None = None
    errand: Errand | None = None
    children: tuple[str, ...] = ()
    superseded_by: str = ""
    grip: Grip | None = None
    """Set while an autopilot run holds the card."""
    first_name: str = ""
    """Its title in the project file that seeded it, if it has been renamed since."""
    assignee: str = ""
    archived: bool = False
    deleted: bool = False
    attachments: tuple[Attached, ...] = ()
    branching: Branching | None = None
    handed_in: CardHandedIn | None = None
    """Set on a card that `board create` made, until a person starts or opens it."""
    ran_with: str = ""
    built_with: str = ""
    """The last agent that did more than review it."""
    ran_piloted: bool = False
    roamed: bool = False
    """A host other than the service has had its worktree."""
    stale_pulls: tuple[PullRequest, ...] = ()
    """Those that a reset left open, and that are still to be closed."""
    opened: Opening | None = None

    # A reset forgets `step` and everything below it.
    step: Step = Step.SPEC
    started: bool = False
    begun: bool = False
    rushed: bool = False
    hold: Hold | None = None
    held_by: str = ""
    moved_to: Status | None = None
    relabelled_at: int = 0
    from_gate: bool = False
    """Its spec was approved or rejected, and it has had no run since."""
    since: int = 0
    """When its present wait, or run, began."""
    waited_ms: dict[str, int] = field(default_factory=dict)
    """The waits of its own (a dependency, a retry) that have ended since it became due."""
    gate_since: int | None = None

    attempt: int = 1
    failures: int = 0
    repairs: int = 0
    error: str = ""
    failed: bool = False
    retry_at: int | None = None
    retrying: bool = False
    over_budget: str = ""
    notices: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    asked_for: str | None = None
    """Its description as it was before an agent rewrote it, with the card under way."""
    keep_alive: bool = False
    started_by: str = ""
    released: bool = False
    """The autopilot let go of it unfinished, so no service spends on it unasked."""
    review_due: bool = False
    reviewed: bool = False
    reports: tuple[StageReported, ...] = ()
    reported: bool = False
    """An errand has had all its passes since it was last started."""

    shelved: bool = False
    """It was archived unfinished, so its next worktree carries on from the last."""
    by_hand: bool = False
    """A person has changed its worktree, so no run sets aside what is there."""
    in_folder: bool = False
    host: str = ""
    """The `helix worker` that has its worktree, or empty for the service."""
    last_shift: Shift | None = None
    relieved: Shift | None = None
    """Another agent's last shift, until its successor has had a run with no outage."""
    conversation: Conversation | None = None
    branch: str = ""
    spec: Spec | None = None
    verdicts: tuple[Verdict, ...] = ()
    work: WorkSubmitted | None = None
    repair: LandingRejected | None = None
    prepared: LandingPrepared | None = None
    blocked: LandingBlocked | None = None
    landed: LandingPrepared | None = None
    pulls: tuple[PullRequest, ...] = ()
    proposed: bool = False
    """Its pull requests have all of its work, so no landing is due."""
    done_at: int | None = None
    spec_phase: Phase = field(default_factory=Phase)
    work_phase: Phase = field(default_factory=Phase)

    @property
    def done(self) -> bool:
        return self.done_at is not None

    @property
    def is_new(self) -> bool:
        return self.handed_in is not None and self.handed_in.elsewhere and not self.done

    @property
    def question(self) -> str:
        """The one that it is parked on."""
        asked = [note.text for note in self.notes if note.question] if self.hold is Hold.ASKED else []
        return asked[-1] if asked else ""

    @property
    def phase(self) -> Phase:
        return self.spec_phase if self.step in SPEC_STEPS else self.work_phase

    @property
    def has_open_pull(self) -> bool:
        return any(pull.state == "open" for pull in self.pulls)

    @property
    def awaits_merge(self) -> bool:
        return self.proposed and not self.hold

    def pull_in(self, repository: str) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.repository == repository), None)

    @property
    def holds_worktree(self) -> bool:
        return self.begun and not self.archived and (self.keep_alive or not self.done)

    def taken_over_from(self, agent: str) -> Shift | None:
        return self.last_shift if self.last_shift and self.last_shift.agent != agent else self.relieved

    def conversation_of(self, agent: str) -> Conversation | None:
        return None if self.last_shift and self.last_shift.agent != agent else self.conversation

    @property
    def revisions(self) -> int:
        return sum(verdict.stage is Stage.SPEC and not verdict.approved for verdict in self.verdicts)

    @property
    def agent_rejections(self) -> int:
        """Those at its present gate since a person last judged it there."""
        stage, count = Stage.SPEC if self.step in SPEC_STEPS else Stage.IMPLEMENT, 0
        for verdict in self.verdicts:
            if verdict.stage is stage:
                count = count + (not verdict.approved) if verdict.by.startswith("agent:") else 0
        return count

    @property
    def parent(self) -> str:
        return self.tracking.parent if self.tracking else ""

    @property
    def is_epic(self) -> bool:
        return len(self.children) >= (1 if self.type == "epic" else 2) and not self.begun

    @property
    def closes_itself(self) -> bool:
        """Other cards do its work."""
        return self.is_epic or bool(self.superseded_by)

    @property
    def listed(self) -> bool:
        """An errand is on the board only while it has something for a person to look at."""
        errand = self.errand
        if self.archived:
            return False
        return not errand or (not self.done and (self.work is not None or errand.stage is Stage.EXPERIMENT))

    @property
    def label(self) -> str:
        return f'#{self.number} "{self.name}"'


def title_key(title: str) -> str:
    """Titles that differ only in case, spacing or a full stop name the same card."""
    return " ".join(title.casefold().split()).rstrip(".")
