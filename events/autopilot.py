"""What the autopilot decides. These are in its project's stream: a project has one such run at a time."""

from enum import StrEnum

from events.event import Event
from events.tracking import NextAction, Terms
from events.values import Stage


class Ending(StrEnum):
    """Why an autopilot run stopped."""

    CHECK = "check"
    MAX_CYCLES = "max_cycles"
    UNTIL = "until"
    NO_PROGRESS = "no_progress"
    FINISHED = "finished"
    BLOCKED = "blocked"
    ERROR = "error"
    INTERRUPTED = "interrupted"


class AutopilotStarted(Event, frozen=True):
    """A run that `resumes` carries on the counts of the one that was interrupted."""

    pilot_id: str
    terms: Terms
    pid: int
    resumes: bool = False


class EpicFocused(Event, frozen=True):
    """This epic's children go first. An empty id drops the focus."""

    epic: str


class CycleCompleted(Event, frozen=True):
    """A card that the autopilot held has landed."""

    card: str


class EpicCompleted(Event, frozen=True):
    """An epic's last child has landed."""

    epic: str
    counted: bool


class BuildSetAside(Event, frozen=True):
    """A card can go no further without a person. One that is `built` counts against `--max-cycles`."""

    card: str
    why: str
    built: bool


class ErrandSent(Event, frozen=True):
    """The autopilot made a card for one of its own stages."""

    card: str
    stage: Stage
    why: str


class ErrandEnded(Event, frozen=True):
    """That stage is over. After a `check`, `next_action` is its answer."""

    card: str
    stage: Stage
    subject: str = ""
    next_action: NextAction | None = None
    reason: str = ""


class AdviceFollowed(Event, frozen=True):
    """The autopilot acts on what `check` returned."""

    next_action: NextAction


class DeadlinePassed(Event, frozen=True):
    """No agent starts from here on."""


class AutopilotStopped(Event, frozen=True):
    """The run is over, and so is its spending."""

    ending: Ending
    detail: str
    next_action: NextAction | None = None
