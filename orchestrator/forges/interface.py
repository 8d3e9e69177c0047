"""What Helix needs of a forge, whichever one it is."""

from collections.abc import Iterator
from typing import Literal, Protocol

from msgspec import Struct

from events.errors import HelixError


class ForgeError(HelixError):
    """`retry_at` (epoch ms) is set for a rate limit, and `status` whenever the forge answered."""

    http_status = 502

    def __init__(
        self, message: str, hint: str | None = None, *, retry_at: int | None = None, status: int | None = None
    ) -> None:
        super().__init__(message, hint)
        self.retry_at = retry_at
        self.status = status


class Pull(Struct, frozen=True):
    """`conflicts` lags behind a push, and Gitea also sets it while it checks: git has the last word."""

    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    head: str
    merge_commit: str | None = None
    conflicts: bool = False


class Failure(Struct, frozen=True):
    name: str
    url: str
    output: str


class Checks(Struct, frozen=True):
    state: Literal["none", "pending", "passed", "failed"]
    failures: tuple[Failure, ...] = ()


class Comment(Struct, frozen=True):
    id: str
    author: str
    text: str
    path: str | None = None
    line: int | None = None


class Issue(Struct, frozen=True):
    number: int
    title: str
    body: str
    labels: tuple[str, ...]
    url: str


class Forge(Protocol):
    """One repository. Keep the object between polls: it holds the caches that make them cheap."""

    def find_pull(self, branch: str, base: str) -> Pull | None:
        """The latest from this repository's own `branch`, in any state."""

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Gives the open one, unchanged, if there is one, so that it is safe to repeat."""

    def update_pull(self, number: int, title: str, body: str) -> None: ...

    def close_pull(self, number: int) -> None:
        """Does nothing to one that is closed or merged."""

    def pull(self, number: int) -> Pull: ...

    def merge(
        self, number: int, head: str, title: str, message: str, *, keep_commits: bool = False
    ) -> str | None:
        """Gives the new commit. None if the head has moved or the forge will not yet.

        It squashes, unless told to keep the commits and the repository allows merge commits.
        """

    def checks(self, commit: str) -> Checks:
        """Failed as soon as one has failed, even while others run."""

    def comments(self, number: int) -> list[Comment]:
        """What people with write access have asked for, oldest first."""

    def changes_requested(self, number: int) -> bool:
        """Whether the latest verdict of anyone with write access asks for changes."""

    def issues(self, label: str) -> Iterator[Issue]:
        """The open ones with this label, or all of them if it is empty."""

    def git_environment(self) -> dict[str, str]:
        """Authenticates git over http(s) to this forge alone."""
