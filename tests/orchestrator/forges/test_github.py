import time

import httpx
import pytest

from orchestrator.forges import hosted
from orchestrator.forges.checks import MAX_OUTPUT
from orchestrator.forges.finding import forge_for
from orchestrator.forges.interface import ForgeError
from tests import fake_github

COMMIT = "a" * 40


@pytest.fixture
def remote(github):
    return github.repository()


def test_check_runs_and_statuses_make_one_verdict(remote, forge):
    remote.check_run(COMMIT, "skipped", "docs")
    assert forge.checks(COMMIT).state == "passed"
    remote.check_run(COMMIT, None)
    assert forge.checks(COMMIT).state == "pending"
    remote.check_run(
        COMMIT, "failure", summary="start" + "x" * 50_000, annotations=[("a.py", 3, "undefined")]
    )
    remote.check_run(COMMIT, "timed_out", "slow")
    remote.status(COMMIT, "error", "deploy")
    build, slow, deploy = forge.checks(COMMIT).failures
    assert build.output.startswith("start") and build.output.endswith("a.py:3: undefined")
    assert len(build.output) <= MAX_OUTPUT
    assert (slow.output, deploy.name) == ("timed_out", "deploy")


def test_a_bot_is_not_heard_even_with_write_access(remote, forge, pull):
    remote.request_changes(pull.number, "Reformat", by="linter[bot]")
    assert forge.comments(pull.number) == []
    assert not forge.changes_requested(pull.number)


def test_a_poll_that_finds_nothing_new_spends_none_of_the_rate_limit(github, remote, forge, pull):
    def poll():
        return forge.pull(pull.number), forge.checks(pull.head), forge.comments(pull.number)

    remote.comment(pull.number, "Rename it")
    first = poll()
    github.requests.clear()
    assert poll() == first
    assert {status for _, _, status in github.requests} == {304}
    assert not [path for _, path, _ in github.requests if path.endswith("/permission")]


def test_a_comment_after_a_full_and_unchanged_page_is_seen(github, remote, forge, pull):
    github.page_size = 100
    for number in range(100):
        remote.comment(pull.number, f"Comment {number}")
    assert len(forge.comments(pull.number)) == 100
    remote.comment(pull.number, "One more")
    assert forge.comments(pull.number)[-1].text == "One more"


def test_write_access_that_is_taken_away_is_noticed(remote, forge, pull, monkeypatch):
    remote.comment(pull.number, "Rename it")
    assert forge.comments(pull.number)
    monkeypatch.setitem(fake_github.PERMISSIONS, "writer", "read")
    monkeypatch.setattr(hosted, "PERMISSION_SECONDS", 0)
    assert forge.comments(pull.number) == []


def test_a_rate_limit_gives_its_reset_time_and_is_not_retried(github, forge):
    reset = int(time.time()) + 3600
    github.trip_rate_limit(reset)
    with pytest.raises(ForgeError) as raised:
        forge.checks(COMMIT)
    assert (raised.value.retry_at, len(github.requests)) == (reset * 1000, 1)
    github.recover()
    assert forge.checks(COMMIT).state == "none"


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "You have exceeded a secondary rate limit.", {"retry-after": "90"}, 90),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
        (429, "Too many requests", {}, 60),
        (429, "Too many requests", {"retry-after": "soon"}, 60),
        (403, "Resource not accessible by personal access token", {}, None),
        (502, "Server Error", {}, None),
    ],
)
def test_other_limits_are_told_from_plain_refusals(
    github, forge, monkeypatch, status, message, headers, wait
):
    github.refuse(status, message, headers)
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    with pytest.raises(ForgeError, match=message) as raised:
        forge.pull(1)
    assert raised.value.retry_at == (wait and (1000 + wait) * 1000)


def test_a_token_that_the_forge_echoes_is_hidden(github, forge):
    github.refuse(400, f"bad header: {github.token}")
    with pytest.raises(ForgeError, match=r"bad header: \*\*\*$"):
        forge.pull(1)


def test_a_forge_that_has_gone_is_an_error_with_a_hint():
    with fake_github.running_github() as github:
        remote = github.repository()
    with pytest.raises(ForgeError, match="could not reach"):
        forge_for(remote.url, environment=remote.environment).pull(1)


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("GET", "/pull/1", None, "is not in"),
        ("GET", "/pulls?status=open", None, "no parameter status"),
        ("GET", "/pulls?state=merged", None, "state of GET"),
        ("POST", "/pulls", {"title": "t", "head": "h"}, "base"),
        ("PUT", "/pulls/1/merge", {"Do": "squash"}, "has no"),
        ("GET", f"/commits/{COMMIT}/check-runs", None, "conclusion"),
    ],
)
def test_the_fake_reports_what_githubs_description_does_not_allow(
    github, remote, method, path, body, complaint
):
    remote.check_run(COMMIT, "red")
    url = f"{github.url}/api/v3/repos/owner/repository-1{path}"
    httpx.request(method, url, json=body, headers={"Authorization": f"token {github.token}"}, trust_env=False)
    assert complaint in github.mismatches.pop()
