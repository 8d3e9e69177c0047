"""What holds on every forge."""

import pytest

from orchestrator.forges.finding import forge_for
from orchestrator.forges.interface import Checks, Failure, ForgeError
from tests.harness import eventually


def test_a_branch_gets_one_pull_however_often_it_is_opened(remote, forge, clone):
    head = clone.push("helix/card")
    assert forge.find_pull("helix/card", "main") is None
    first = forge.open_pull("helix/card", "main", "First", "Body")
    assert (first.state, first.head, first.merge_commit) == ("open", head, None)
    assert first.url.endswith(f"/{first.number}")
    assert forge.open_pull("helix/card", "main", "Second", "").number == first.number
    assert [each["title"] for each in remote.pulls()] == ["First"]


def test_a_closed_pull_is_found_until_a_newer_one_takes_its_place(forge, pull):
    forge.close_pull(pull.number)
    forge.close_pull(pull.number)
    assert forge.find_pull("helix/card", "main").state == "closed"
    again = forge.open_pull("helix/card", "main", "Again", "")
    assert forge.find_pull("helix/card", "main").number == again.number != pull.number


def test_pulls_are_told_apart_by_their_base(forge, clone, pull):
    clone.git("push", "origin", "main:refs/heads/helix/night")
    assert forge.find_pull("helix/card", "helix/night") is None
    other = forge.open_pull("helix/card", "helix/night", "Other", "")
    assert forge.find_pull("helix/card", "helix/night").number == other.number != pull.number
    assert forge.find_pull("helix/card", "main").number == pull.number


def test_text_is_cut_to_fit_and_can_be_updated(remote, forge, clone):
    clone.push("long")
    pull = forge.open_pull("long", "main", "t" * 500, "b" * 100_000)
    assert remote.pulls()[0]["body"].endswith("b…")
    forge.update_pull(pull.number, "Short", "Brief")
    assert [(each["title"], each["body"]) for each in remote.pulls()] == [("Short", "Brief")]


@pytest.mark.parametrize("style", ["squash", "rebase", "merge"])
def test_a_merge_is_seen_even_once_the_branch_is_gone(remote, forge, clone, pull, style):
    remote.merge(pull.number, style)
    clone.git("push", "origin", "--delete", "helix/card")
    forge.close_pull(pull.number)
    found = forge.find_pull("helix/card", "main")
    assert (found.state, found.head, found.merge_commit) == ("merged", pull.head, clone.base_tip())


def test_only_the_expected_head_is_merged_and_as_one_commit(forge, clone, pull):
    before, head = clone.base_tip(), clone.push("helix/card", "more\n")
    assert forge.merge(pull.number, pull.head, "Stale", "") is None
    commit = eventually(lambda: forge.merge(pull.number, head, "Title", "Helix-Card: one"), every=0.2)
    assert commit == clone.base_tip()
    assert clone.git("log", "--format=%B", f"{before}..{commit}").startswith("Title\n\nHelix-Card: one")
    assert clone.git("log", "-1", "--format=%P", commit) == before
    assert forge.merge(pull.number, head, "Title", "") == commit


@pytest.mark.parametrize("allowed", [True, False])
def test_commits_are_kept_where_the_repository_allows_it(remote, forge, clone, pull, allowed):
    before = clone.base_tip()
    if not allowed:
        remote.forbid_merge_commits()
    eventually(lambda: forge.merge(pull.number, pull.head, "Title", "", keep_commits=True), every=0.2)
    parents = clone.git("log", "-1", "--format=%P", clone.base_tip()).split()
    assert parents == ([before, pull.head] if allowed else [before])


def test_a_merge_waits_for_a_required_review(remote, forge, pull):
    remote.require_approval()
    eventually(lambda: not forge.pull(pull.number).conflicts, every=0.2)
    assert forge.merge(pull.number, pull.head, "Title", "") is None
    remote.review(pull.number, "approve", "Good")
    assert eventually(lambda: forge.merge(pull.number, pull.head, "Title", ""), every=0.2)


def test_a_repository_that_forbids_squashing_says_so(remote, forge, pull):
    remote.forbid_squash()
    with pytest.raises(ForgeError) as raised:
        eventually(lambda: forge.merge(pull.number, pull.head, "Title", ""), every=0.2)
    assert "squash" in raised.value.hint


def test_a_conflict_with_the_base_shows(forge, clone, pull):
    eventually(lambda: not forge.pull(pull.number).conflicts, every=0.2)
    clone.push("main", "otherwise\n")
    assert eventually(lambda: forge.pull(pull.number).conflicts, every=0.2)
    assert forge.merge(pull.number, pull.head, "Title", "") is None


def test_checks_follow_the_latest_status_of_each_name_over_pages(remote, forge, clone):
    head = clone.base_tip()
    assert forge.checks(head) == Checks("none")
    remote.status(head, "pending", "first")
    for number in range(11):
        remote.status(head, "success", f"part {number}")
    assert forge.checks(head) == Checks("pending")
    remote.status(head, "failure", "last", "2 failed", "https://example.com/1")
    assert forge.checks(head) == Checks("failed", (Failure("last", "https://example.com/1", "2 failed"),))
    remote.status(head, "success", "first")
    remote.status(head, "success", "last")
    assert forge.checks(head) == Checks("passed")


def test_only_what_writers_have_submitted_is_passed_on(remote, forge, pull):
    remote.comment(pull.number, "Rename it")
    remote.comment(pull.number, "From a reader", by="reader")
    remote.request_changes(
        pull.number, "A reader's review", by="reader", lines=[("work.txt", 1, "A reader's")]
    )
    remote.request_changes(pull.number, "Not yet", lines=[("work.txt", 2, "Off by one")])
    remote.review(pull.number, "approve", "Looks good")
    remote.review(pull.number, "pending", "A draft", by="owner", lines=[("work.txt", 1, "Unsent")])
    comments = forge.comments(pull.number)
    assert {(each.author, each.text, each.path, each.line) for each in comments} == {
        ("writer", "Rename it", None, None),
        ("writer", "Not yet", None, None),
        ("writer", "Off by one", "work.txt", 2),
    }
    assert len({each.id for each in comments}) == 3
    assert forge.comments(pull.number) == comments


def test_comments_and_reviews_are_read_past_the_first_page(remote, forge, pull):
    for number in range(7):
        remote.comment(pull.number, f"Comment {number}")
        remote.review(pull.number, "comment", f"Review {number}")
    assert len({each.text for each in forge.comments(pull.number)}) == len(forge.comments(pull.number)) == 14


def test_a_request_for_changes_stands_until_its_author_approves(remote, forge, pull):
    remote.request_changes(pull.number, "No", by="reader")
    assert not forge.changes_requested(pull.number)
    remote.request_changes(pull.number, "No")
    remote.review(pull.number, "comment", "One more thing")
    assert forge.changes_requested(pull.number)
    remote.review(pull.number, "approve", "Yes")
    assert not forge.changes_requested(pull.number)


def test_issues_are_the_open_ones_with_the_label(remote, forge, pull):
    wanted = [remote.issue(f"Bug {number}", "Steps", ["agent"]) for number in range(7)]
    other = remote.issue("Other", labels=["a, b"])
    remote.close(remote.issue("Old", labels=["agent"]))
    found = sorted(forge.issues("agent"), key=lambda issue: issue.number)
    assert [issue.number for issue in found] == wanted
    assert (found[0].title, found[0].body, found[0].labels) == ("Bug 0", "Steps", ("agent",))
    assert [issue.number for issue in forge.issues("a, b")] == [other]
    assert list(forge.issues("unknown")) == []
    assert {issue.number for issue in forge.issues("")} == {*wanted, other}


def test_git_has_the_token_for_this_site_alone_and_stores_none(remote, clone):
    def header_for(url):
        return clone.git("config", "--get-urlmatch", "http", url)

    clone.git("config", "http.version", "HTTP/1.1")
    assert "Authorization" in header_for(remote.url)
    assert "Authorization" not in header_for("https://example.com/owner/name.git")
    assert "Authorization" not in header_for("http://127.0.0.1:1/owner/name.git")
    stored = (clone.folder / ".git/config").read_text()
    assert remote.token not in stored and "Authorization" not in stored


def test_a_wrong_token_is_named_but_not_shown(remote):
    environment = {name: value.replace(remote.token, "0" * 40) for name, value in remote.environment.items()}
    with pytest.raises(ForgeError) as raised:
        forge_for(remote.url, environment=environment).pull(1)
    assert "_TOKEN is wrong" in raised.value.hint
    assert "0" * 40 not in raised.value.message
    assert raised.value.retry_at is None


def test_what_is_missing_is_an_error_with_a_hint(remote, forge):
    missing = forge_for(remote.url.replace("repository-", "missing-"), environment=remote.environment)
    for ask in (
        lambda: missing.find_pull("a", "main"),
        lambda: forge.pull(99),
        lambda: forge.open_pull("never-pushed", "main", "Title", ""),
    ):
        with pytest.raises(ForgeError) as raised:
            ask()
        assert raised.value.hint and raised.value.status in (404, 422)
