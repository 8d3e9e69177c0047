"""What can happen to a card's pull requests."""

from typing import Literal

from events.event import Event
from events.values import Value

CHECKS_DUE = "its checks are to report"
CHECKS_RUNNING = "its checks are running"
MERGING = "its checks have passed, and `auto_merge` takes it"


class PullRequest(Value, frozen=True):
    """A card's branch on one remote. `number` is 0 until it is opened, and where the forge is not known."""

    repository: str
    branch: str
    base: str
    state: Literal["pending", "open", "closed", "merged"] = "pending"
    number: int = 0
    url: str = ""
    work: str = ""
    """The card's commit whose changes the branch has."""
    pushed: str = ""
    """The last head that passed `verify`, with the base at `parent`."""
    parent: str = ""
    earlier_work: str = ""
    earlier_pushed: str = ""
    """What `work` and `pushed` were before the last update, which a merge may have missed."""
    head: str = ""
    merge_commit: str = ""
    checks: str = ""
    checks_url: str = ""
    failed_head: str = ""
    """The last head whose failed checks went to the agent."""
    heard: tuple[str, ...] = ()
    """The comments that have gone to the agent."""
    detail: str = ""
    """What it waits for."""

    @property
    def needs_a_person(self) -> bool:
        return self.state == "open" and self.detail not in (CHECKS_DUE, CHECKS_RUNNING, MERGING)

    @property
    def label(self) -> str:
        return f"pull request {self.url}" if self.number else f"branch {self.branch} of {self.repository}"


class PullRequestChanged(Event, frozen=True):
    """Its branch was named or pushed, or a look at the remote found something new."""

    pull: PullRequest
    detail: str


class WorkProposed(Event, frozen=True):
    """All of the card's work is in pull requests, and the card waits for their merge."""

    detail: str


class UpdateDue(Event, frozen=True):
    """The card's pull requests are to be verified and pushed again, with no gate."""

    why: str


class PullRequestWithdrawn(Event, frozen=True):
    """One that a reset left behind is closed."""

    pull: PullRequest
    detail: str
