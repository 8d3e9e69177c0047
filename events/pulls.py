"""What can happen to a card's pull requests, and to a project's integration branches."""

from typing import Literal

from events.event import Event
from events.values import Value

CHECKS_DUE = "its checks are to report"
CHECKS_RUNNING = "its checks are running"
MERGING = "its checks have passed, and `auto_merge` takes it"
UPKEEP = "upkeep"
"""The type of the cards that Helix files for an integration branch."""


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


class Integration(Value, frozen=True):
    """An integration branch that has something which its base lacks."""

    repository: str
    name: str
    follows: str
    label: str
    pull: PullRequest
    own_base: str = ""
    """Empty if it follows the project's base, and not one that a card chose."""
    cards: int = 0
    last_card: str = ""
    oldest_at: int = 0
    """When the first of its cards landed."""
    lag: str = ""
    """Why the base has not been merged into it."""
    red_base: bool = False
    merge_card: str = ""
    """The unfinished card that is to end the lag."""
    answer_card: str = ""
    """The unfinished card that has the pull request's failed checks and comments."""
    red_rounds: int = 0
    """The cards filed for failed checks since the checks last passed."""
    closed_pull: int = 0
    """A pull request for these cards that someone closed, which `auto_merge` must not overrule."""
    fault: str = ""
    """Why the last look at the remote failed."""

    @property
    def key(self) -> tuple[str, str]:
        return self.repository, self.name


class IntegrationChanged(Event, frozen=True):
    """A look at an integration branch, its base or its pull request found something new."""

    branch: Integration
    detail: str


class IntegrationEnded(Event, frozen=True):
    """The base has all of the branch's cards, or the project has stopped using the branch."""

    key: tuple[str, str]
    detail: str
