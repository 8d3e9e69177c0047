"""Gitea and Forgejo, which share an API."""

from collections.abc import Iterable, Mapping
from urllib.parse import quote, urljoin

import httpx
from msgspec import Struct
from msgspec.structs import replace

from orchestrator.forges import wire
from orchestrator.forges.access import Access
from orchestrator.forges.checks import failure, verdict
from orchestrator.forges.hosted import HostedForge
from orchestrator.forges.interface import Checks, ForgeError
from orchestrator.forges.rest import TIMEOUT_SECONDS, Rest

PAGE_SIZE = 50


class Status(Struct):
    id: int
    context: str
    status: str
    description: str | None = None
    target_url: str | None = None


class GiteaForge(HostedForge):
    def __init__(self, access: Access) -> None:
        self._certificates = httpx.create_ssl_context()
        super().__init__(access, Rest(access, self._send, "limit", PAGE_SIZE))

    def checks(self, commit: str) -> Checks:
        # The whole history is read, since the combined status does not say that it has a second page.
        history = self._rest.each(f"/commits/{commit}/statuses", list[Status], sort="highestindex")
        latest = {each.context: each for each in sorted(history, key=lambda each: each.id)}.values()
        failures = [
            # Actions gives its URLs relative to the site.
            failure(s.context, s.target_url and urljoin(self._access.site, s.target_url), s.description)
            for s in latest
            if s.status not in ("success", "skipped", "pending")
        ]
        return verdict(len(latest), any(each.status == "pending" for each in latest), failures)

    def _latest(self, branch: str, base: str, state: str) -> int | None:
        # The list cannot be filtered by head, and the look-up gives any one match, not the newest.
        # So the look-up serves to spare a new branch the walk through the whole list.
        try:
            self._rest.get(f"/pulls/{quote(base, safe='')}/{quote(branch)}", wire.PullRequest)
        except ForgeError as error:
            if error.status != 404:
                raise
            # Raises if it is the repository that is missing.
            self._rest.get("", wire.Repository)
            return None
        for pull in self._rest.each("/pulls", list[wire.PullRequest], state=state):
            # `ref` changes when the branch is deleted, and `label` does not.
            if (pull.head.label, pull.base.label) == (branch, base) and pull.head.repo == pull.base.repo:
                return pull.number
        return None

    def _conflicts(self, pull: wire.PullRequest) -> bool:
        return pull.mergeable is False and not pull.draft

    def _merge(self, number: int, head: str, style: str, title: str, message: str) -> str | None:
        body = {
            "Do": style,
            "head_commit_id": head,
            "MergeTitleField": title,
            "MergeMessageField": message,
        }
        self._rest.write("POST", f"/pulls/{number}/merge", body)
        return self.pull(number).merge_commit

    def _conversation(self, number: int) -> Iterable[wire.Remark]:
        return self._rest.get(f"/issues/{number}/comments", list[wire.Remark])

    def _line_remarks(self, number: int, reviews: list[wire.Review]) -> Iterable[wire.Remark]:
        for review in reviews:
            if review.comments_count and review.user and self._trusted(review.user):
                for remark in self._rest.get(
                    f"/pulls/{number}/reviews/{review.id}/comments", list[wire.Remark]
                ):
                    yield replace(remark, line=remark.position or remark.original_position or None)

    def _tickets(self, query: dict[str, str]) -> Iterable[wire.Ticket]:
        return self._rest.each("/issues", list[wire.Ticket], state="open", type="issues", **query)

    def _may_write(self, login: str) -> bool:
        try:
            return super()._may_write(login)
        except ForgeError as error:
            if error.status != 403 or error.retry_at:
                raise
            # Only a repository's admins may ask about others. Those who can be assigned are the
            # writers, except in an organisation, where they include teams that only read.
            if self._has_teams():
                error.hint = (
                    "make the token's user an admin of the repository, so that it can see who may write"
                )
                raise
        return any(user.login == login for user in self._rest.get("/assignees", list[wire.User]))

    def _has_teams(self) -> bool:
        try:
            self._rest.get("/teams", object)
        except ForgeError as error:
            if error.status in (403, 405) and not error.retry_at:
                return error.status == 403
            raise
        return True

    def _send(
        self, method: str, url: str, *, json: Mapping[str, str] | None, headers: dict[str, str]
    ) -> httpx.Response:
        return httpx.request(
            method,
            url,
            json=json,
            headers={"Authorization": f"token {self._access.token}", "User-Agent": "helix", **headers},
            timeout=TIMEOUT_SECONDS,
            verify=self._certificates,
            # httpx drops Authorization when a redirect leaves the origin.
            follow_redirects=True,
        )
