"""The parts of the responses that GitHub and Gitea share, cut down to what is read."""

from datetime import datetime

from msgspec import Struct

from orchestrator.forges.interface import Pull


class User(Struct):
    id: int
    login: str
    type: str = "User"

    @property
    def is_person(self) -> bool:
        # Gitea's own accounts, for Actions and for deleted users, have ids below zero.
        return self.id > 0 and self.type.lower() != "bot" and not self.login.endswith("[bot]")


class Repository(Struct):
    id: int


class Branch(Struct):
    ref: str
    sha: str
    label: str | None = None
    repo: Repository | None = None


class PullRequest(Struct):
    number: int
    html_url: str
    state: str
    head: Branch
    base: Branch
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    mergeable: bool | None = None
    draft: bool = False

    def as_pull(self, conflicts: bool) -> Pull:
        if self.merged_at:
            return Pull(self.number, self.html_url, "merged", self.head.sha, self.merge_commit_sha)
        if self.state == "open":
            return Pull(self.number, self.html_url, "open", self.head.sha, conflicts=conflicts)
        return Pull(self.number, self.html_url, "closed", self.head.sha)


class Remark(Struct):
    id: int
    created_at: datetime
    user: User | None = None
    body: str | None = None
    path: str | None = None
    line: int | None = None
    original_line: int | None = None
    position: int | None = None
    original_position: int | None = None
    pull_request_review_id: int | None = None


class Review(Struct):
    id: int
    state: str
    user: User | None = None
    body: str | None = None
    submitted_at: datetime | None = None
    dismissed: bool = False
    comments_count: int = 0


class Permission(Struct):
    permission: str


class Label(Struct):
    name: str


class Ticket(Struct):
    number: int
    title: str
    html_url: str
    body: str | None = None
    labels: list[Label] | None = None
    pull_request: dict[str, object] | None = None
