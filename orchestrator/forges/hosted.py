"""What works alike on GitHub and Gitea, whose API is modelled on GitHub's."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from orchestrator.domain.wording import clipped
from orchestrator.forges import wire
from orchestrator.forges.access import Access
from orchestrator.forges.interface import Comment, ForgeError, Issue, Pull
from orchestrator.forges.rest import Rest

PERMISSION_SECONDS = 300
MAX_TITLE = 255
MAX_BODY = 65_000
ASKS_FOR_CHANGES = ("CHANGES_REQUESTED", "REQUEST_CHANGES")
ONLY_COMMENTS = ("COMMENTED", "COMMENT")
# Both forges give these for a conflict, a missing review or check, and a head that has moved.
WILL_NOT_MERGE = (405, 409)
# They also give 405 for these, which no wait will mend.
WILL_NEVER_MERGE = ("squash merges are not allowed", "merge style", "user not allowed to merge")
NO_MERGE_COMMITS = ("merge commits", "merge style")


class HostedForge(ABC):
    def __init__(self, access: Access, rest: Rest) -> None:
        self._access, self._rest = access, rest
        self._writers: dict[str, tuple[bool, float]] = {}

    @abstractmethod
    def _latest(self, branch: str, base: str, state: str) -> int | None:
        """The number of the newest such pull request."""

    @abstractmethod
    def _conflicts(self, pull: wire.PullRequest) -> bool: ...

    @abstractmethod
    def _merge(self, number: int, head: str, style: str, title: str, message: str) -> str | None: ...

    @abstractmethod
    def _conversation(self, number: int) -> Iterable[wire.Remark]: ...

    @abstractmethod
    def _line_remarks(self, number: int, reviews: list[wire.Review]) -> Iterable[wire.Remark]:
        """Those of these reviews, with `line` filled in."""

    @abstractmethod
    def _tickets(self, query: dict[str, str]) -> Iterable[wire.Ticket]: ...

    def find_pull(self, branch: str, base: str) -> Pull | None:
        number = self._latest(branch, base, "all")
        return None if number is None else self.pull(number)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        number = self._latest(branch, base, "open")
        if number is None:
            try:
                made = self._rest.write(
                    "POST", "/pulls", {"head": branch, "base": base, **_text(title, body)}
                )
                number = self._rest.decode(made, wire.PullRequest).number
            except ForgeError as error:
                # Someone may have opened it since the look-up.
                if error.status not in (409, 422) or (number := self._latest(branch, base, "open")) is None:
                    raise
        return self.pull(number)

    def update_pull(self, number: int, title: str, body: str) -> None:
        self._rest.write("PATCH", f"/pulls/{number}", _text(title, body))

    def close_pull(self, number: int) -> None:
        if self.pull(number).state == "open":
            self._rest.write("PATCH", f"/pulls/{number}", {"state": "closed"})

    def pull(self, number: int) -> Pull:
        found = self._rest.get(f"/pulls/{number}", wire.PullRequest)
        return found.as_pull(self._conflicts(found))

    def merge(
        self, number: int, head: str, title: str, message: str, *, keep_commits: bool = False
    ) -> str | None:
        pull = self.pull(number)
        if pull.head != head:
            return None
        if pull.state != "open":
            return pull.merge_commit
        try:
            return self._merge(number, head, "merge" if keep_commits else "squash", title, message)
        except ForgeError as error:
            if error.status not in WILL_NOT_MERGE:
                raise
            if keep_commits and any(words in error.message.lower() for words in NO_MERGE_COMMITS):
                return self.merge(number, head, title, message)
            if any(words in error.message.lower() for words in WILL_NEVER_MERGE):
                error.hint = "let the token's user merge by squash in this repository, or merge it yourself"
                raise
            return None

    def comments(self, number: int) -> list[Comment]:
        reviews = self._reviews(number)
        summaries = [
            wire.Remark(review.id, review.submitted_at, review.user, review.body)
            for review in reviews
            # `dismissed` is no reason to skip one: Gitea sets it whenever its author gives another verdict.
            if review.submitted_at and review.state in ASKS_FOR_CHANGES + ONLY_COMMENTS
        ]
        remarks = [
            *(("comment", remark) for remark in self._conversation(number)),
            *(("review", remark) for remark in summaries),
            *(("line", remark) for remark in self._line_remarks(number, reviews)),
        ]
        return [
            Comment(f"{kind}-{remark.id}", remark.user.login, remark.body, remark.path, remark.line)
            for kind, remark in sorted(remarks, key=lambda pair: pair[1].created_at)
            if remark.body and remark.body.strip() and remark.user and self._trusted(remark.user)
        ]

    def changes_requested(self, number: int) -> bool:
        latest = {
            review.user.id: review
            for review in self._reviews(number)
            if review.user and review.state in (*ASKS_FOR_CHANGES, "APPROVED", "DISMISSED")
        }
        return any(
            review.state in ASKS_FOR_CHANGES and not review.dismissed and self._trusted(review.user)
            for review in latest.values()
            if review.user
        )

    def issues(self, label: str) -> Iterator[Issue]:
        # The filter reads a comma as a list of labels.
        query = {"labels": label} if label and "," not in label else {}
        for ticket in self._tickets(query):
            labels = tuple(each.name for each in ticket.labels or [])
            # Gitea ignores a label that it does not know, and would give every issue.
            wanted = not label or label.casefold() in map(str.casefold, labels)
            if wanted and ticket.pull_request is None:
                yield Issue(ticket.number, ticket.title, ticket.body or "", labels, ticket.html_url)

    def git_environment(self) -> dict[str, str]:
        return self._access.git_environment()

    def _reviews(self, number: int) -> list[wire.Review]:
        reviews = self._rest.each(f"/pulls/{number}/reviews", list[wire.Review])
        return [review for review in reviews if review.state != "PENDING"]

    def _trusted(self, user: wire.User) -> bool:
        if not user.is_person:
            return False
        known = self._writers.get(user.login)
        if known is None or time.monotonic() - known[1] >= PERMISSION_SECONDS:
            known = self._writers[user.login] = (self._may_write(user.login), time.monotonic())
        return known[0]

    def _may_write(self, login: str) -> bool:
        try:
            answer = self._rest.get(f"/collaborators/{quote(login, safe='')}/permission", wire.Permission)
        except ForgeError as error:
            if error.status == 404:
                return False
            raise
        return answer.permission in ("write", "admin", "owner")


def _text(title: str, body: str) -> dict[str, str]:
    """Cut to fit, since GitHub refuses what is too long, and a card's title and spec may be."""
    return {"title": clipped(title, MAX_TITLE), "body": clipped(body, MAX_BODY)}
