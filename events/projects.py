"""What can happen to a project."""

from events.config import ProjectConfig
from events.event import Event
from events.values import Outage


class ProjectConfigured(Event, frozen=True):
    """A project file was applied. The first one makes the project."""

    config: ProjectConfig


class ProjectPaused(Event, frozen=True):
    """Nothing starts or lands until the project is resumed."""

    reason: str
    sandbox_of: str = ""
    """The agent whose sandbox does not start. The pause then ends once it does."""


class ProjectResumed(Event, frozen=True):
    """Someone lifted the project's pause."""


class BaseChecked(Event, frozen=True):
    """With no `verify` set, the usual check was found to pass on the untouched base."""

    command: str


class AgentPaused(Event, frozen=True):
    """The pause ends at `resets_at`, or else a trial run is allowed at `trial_at`."""

    agent: str
    outage: Outage
    detail: str
    resets_at: int | None = None
    trial_at: int | None = None
    trials: int = 0


class TrialDue(Event, frozen=True):
    """One run may try the paused agent."""

    agent: str


class TrialStarted(Event, frozen=True):
    """This run tries the paused agent."""

    agent: str
    run_id: str


class AgentResumed(Event, frozen=True):
    """The agent's pause is over."""

    agent: str
    why: str


class DailyBudgetReached(Event, frozen=True):
    """No agent starts before `renews_at`, when enough of the spending is 24 hours old."""

    detail: str
    renews_at: int


class DailyBudgetRenewed(Event, frozen=True):
    """The last 24 hours are within the budget again."""
