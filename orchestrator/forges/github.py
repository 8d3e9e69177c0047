"""GitHub and GitHub Enterprise, through githubkit."""

from collections.abc import Iterable, Mapping
from itertools import islice

import httpx
from githubkit import GitHub
from githubkit.exception import RequestError, RequestFailed
from msgspec import Struct, field
from msgspec.structs import replace

from orchestrator.forges import wire
from orchestrator.forges.access import Access
from orchestrator.forges.checks import MAX_FAILURES, failure, verdict
from orchestrator.forges.hosted import HostedForge
from orchestrator.forges.interface import Checks, Failure
from orchestrator.forges.rest import TIMEOUT_SECONDS, Rest

# Later versions drop `merge_commit_sha`, and Enterprise servers may not know them.
API_VERSION = "2022-11-28"
PAGE_SIZE = 100
MAX_ANNOTATIONS = 20
# The conclusions that satisfy a required check.
PASSING = ("success", "neutral", "skipped")


class Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class CheckRun(Struct):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    output: Output = field(default_factory=Output)


class CheckRuns(Struct):
    check_runs: list[CheckRun]


class Annotation(Struct):
    path: str
    start_line: int
    message: str | None = None


class Status(Struct):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Statuses(Struct):
    statuses: list[Status]


class Merged(Struct):
    sha: str


class GitHubForge(HostedForge):
    def __init__(self, access: Access) -> None:
        self._client = GitHub(
            access.token,
            base_url=access.api,
            user_agent="helix",
            timeout=TIMEOUT_SECONDS,
            # Otherwise the certificates are loaded again for every request.
            ssl_verify=httpx.create_ssl_context(),
            # Its retries sleep through a rate limit, and its cache has no bound on size.
            auto_retry=False,
            http_cache=False,
            event_hooks={"response": [_drop_unreadable_wait]},
        )
        super().__init__(access, Rest(access, self._send, "per_page", PAGE_SIZE))

    def checks(self, commit: str) -> Checks:
        at = f"/commits/{commit}"
        runs = list(self._rest.each_within(f"{at}/check-runs", CheckRuns, lambda page: page.check_runs))
        # The combined state is of no use: it says pending when there is no status at all.
        statuses = list(self._rest.each_within(f"{at}/status", Statuses, lambda page: page.statuses))
        red = [run for run in runs if run.status == "completed" and run.conclusion not in PASSING]
        failures = [self._failure(run) for run in red[:MAX_FAILURES]] + [
            failure(status.context, status.target_url, status.description)
            for status in statuses
            if status.state in ("failure", "error")
        ]
        pending = any(run.status != "completed" for run in runs) or any(
            status.state == "pending" for status in statuses
        )
        return verdict(len(runs) + len(statuses), pending, failures)

    def _failure(self, run: CheckRun) -> Failure:
        output = run.output
        lines = [output.title, output.summary, output.text]
        if output.annotations_count:
            # Actions leaves the output empty and reports its errors here.
            notes = self._rest.each(f"/check-runs/{run.id}/annotations", list[Annotation])
            lines += [f"{n.path}:{n.start_line}: {n.message or ''}" for n in islice(notes, MAX_ANNOTATIONS)]
        return failure(run.name, run.html_url, *(lines if any(lines) else [run.conclusion]))

    def _latest(self, branch: str, base: str, state: str) -> int | None:
        head = f"{self._access.owner}:{branch}"
        pulls = self._rest.each(
            "/pulls",
            list[wire.PullRequest],
            head=head,
            base=base,
            state=state,
            sort="created",
            direction="desc",
        )
        return next((p.number for p in pulls if p.head.ref == branch and p.head.repo == p.base.repo), None)

    def _conflicts(self, pull: wire.PullRequest) -> bool:
        # It is null until GitHub has worked it out.
        return pull.mergeable is False

    def _merge(self, number: int, head: str, style: str, title: str, message: str) -> str | None:
        body = {"merge_method": style, "sha": head, "commit_title": title, "commit_message": message}
        return self._rest.decode(self._rest.write("PUT", f"/pulls/{number}/merge", body), Merged).sha

    def _conversation(self, number: int) -> Iterable[wire.Remark]:
        return self._rest.each(f"/issues/{number}/comments", list[wire.Remark])

    def _line_remarks(self, number: int, reviews: list[wire.Review]) -> Iterable[wire.Remark]:
        submitted = {None, *(review.id for review in reviews)}
        for remark in self._rest.each(f"/pulls/{number}/comments", list[wire.Remark]):
            if remark.pull_request_review_id in submitted:
                yield replace(remark, line=remark.line or remark.original_line)

    def _tickets(self, query: dict[str, str]) -> Iterable[wire.Ticket]:
        return self._rest.each("/issues", list[wire.Ticket], state="open", direction="asc", **query)

    def _send(
        self, method: str, url: str, *, json: Mapping[str, str] | None, headers: dict[str, str]
    ) -> httpx.Response:
        try:
            headers = {"X-GitHub-Api-Version": API_VERSION, **headers}
            return self._client.request(method, url, json=json, headers=headers).raw_response
        except RequestFailed as error:
            return error.response.raw_response
        except RequestError as error:
            raise httpx.TransportError(str(error.exc) or type(error.exc).__name__) from None


def _drop_unreadable_wait(response: httpx.Response) -> None:
    """githubkit crashes on a Retry-After that is not a number, which a proxy may send."""
    if not response.headers.get("retry-after", "0").isdigit():
        del response.headers["retry-after"]
