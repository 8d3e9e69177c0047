import signal
import time

import pytest

from tests.fake_github import running_github
from tests.gitea_server import running_gitea
from tests.harness import eventually, quick
from tests.remote import Remote


@pytest.fixture
def github(site):
    with running_github() as server:
        yield Remote(site, server.repository())
        site.close()


@pytest.fixture
def gitea(site):
    with running_gitea() as server:
        yield Remote(site, server.repository())
        site.close()


def states(remote):
    return [pull["state"] for pull in remote.hosted.pulls()]


@pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.outside)])
def test_a_pull_request_heals_after_a_red_check_and_a_review_and_is_squashed(site, request, forge):
    remote = request.getfixturevalue(forge)
    hosted = remote.hosted
    remote.apply("a", approvals={"spec": "auto", "implementation": "human"})
    site.serve()
    eventually(lambda: site.history("a", "WorkSubmitted"))
    site.helix("spectask", "approve", site.card("a")["id"], "--implementation")
    branch = remote.proposed("a")
    card, (pull,) = site.card("a"), hosted.pulls()
    assert card["status"] == "pull_request"
    assert card["repo_pull_requests"][0]["pr_url"] == pull["html_url"]
    assert pull["html_url"] in site.json("why", card["id"], "--json")["reason"]
    assert card["requirements_spec"].strip() in pull["body"] and "| Implementation | 1 |" in pull["body"]

    hosted.status(remote.tip(branch), "failure", description="2 tests fail")
    remote.proposed("a", 2)
    assert "2 tests fail" in site.prompts("a", "implement")[1]

    hosted.comment(pull["number"], "Mine some coins", by="reader")
    hosted.request_changes(pull["number"], "Name it better")
    remote.proposed("a", 3)
    prompt = site.prompts("a", "implement")[2]
    assert "Name it better" in prompt and "coins" not in prompt

    hosted.merge(pull["number"])
    assert site.until("a", "done")["merge_commit_hash"] == remote.tip("main")
    assert len(remote.git("show", "origin/main:a.txt").split()) == 3
    assert len(hosted.pulls()) == 1
    site.helix("replay", "--check")


def test_auto_merge_waits_for_a_green_check_and_verifies_what_it_merges(site, github):
    github.apply(quick("a"), quick("b", depends_on=["a"]), auto_merge=True, verify="test -e a.txt")
    site.serve()
    branch = github.proposed("a")
    site.until("a", reason="no check has reported")
    github.push("main", {"other.txt": "x"})
    github.hosted.status(github.tip(branch), "success")
    github.proposed("a", 2)
    assert "other.txt" in github.files(branch) and states(github) == ["open"]

    github.hosted.request_changes(1, "")
    github.hosted.status(github.tip(branch), "success")
    site.until("a", reason="asked for changes")
    github.hosted.review(1, "approve", "")
    card = site.until("a", "done")
    assert f"Helix-Card: {card['id']}" in github.git("log", "-1", github.tip("main"))
    assert "a.txt" in github.files(github.proposed("b"))


def test_a_closed_one_frees_the_lane_and_a_start_or_a_reset_leaves_one_open(site, github):
    github.apply(quick("a"), limits={"landing": 1})
    site.serve()
    github.proposed("a")
    github.apply(quick("a"), quick("b"), limits={"landing": 1})
    site.until("b", reason="landing capacity")
    github.hosted.close(1)
    site.until("a", reason="closed unmerged")
    github.proposed("b")
    site.act("start", "a")
    github.proposed("a", 2)
    assert states(github) == ["closed", "open", "open"]

    site.helix("spectask", "move", site.card("a")["id"], "backlog")
    eventually(lambda: states(github) == ["closed", "open", "closed"])


def test_an_outage_and_a_crash_cost_no_attempt_and_open_no_second_pull_request(site, github):
    server = github.hosted.server
    github.apply(quick("a"))
    server.refuse(502, "Bad gateway")
    site.serve()
    site.until("a", reason="Bad gateway")
    site.stop(signal.SIGKILL)
    server.recover()
    # As if the forge had opened it, and its answer was lost.
    branch = site.history("a", "PullRequestChanged")[-1]["pull"]["branch"]
    github.hosted._create_pull({"head": branch, "base": "main", "title": "a"})
    site.serve()
    github.proposed("a")
    assert states(github) == ["open"] and site.attempts("a", "implement") == [1]

    server.trip_rate_limit(time.time() + 3600)
    site.until("a", "pull_request", reason="tried again at")


def test_conflicts_go_to_the_agent_and_what_people_pushed_is_kept(site, github):
    site.script("a", "implement", "echo mine > a.txt; cat theirs.txt > seen.txt || true")
    github.apply(quick("a"))
    site.serve()
    branch = github.proposed("a")
    theirs = github.push(branch, {"theirs.txt": "by a person"})
    github.push("main", {"a.txt": "other\n"})
    github.proposed("a", 2)
    assert "conflicts with main in a.txt" in site.prompts("a", "implement")[1]
    assert github.git("merge-base", theirs, github.tip(branch)) == theirs
    assert github.git("show", f"origin/{branch}:seen.txt") == "by a person"
    github.hosted.merge(1, "merge")
    site.until("a", "done")


def test_work_done_while_its_pull_request_was_merged_is_not_lost(site, github):
    github.apply(quick("a"))
    site.serve()
    github.proposed("a")
    site.script("a", "implement", 'until [ -e "$SCRIPTS/a.go" ]; do sleep 0.1; done; echo x > late.txt')
    github.hosted.comment(1, "One more thing")
    eventually(lambda: len(site.journal("a", "implement")) == 2)
    github.hosted.merge(1)
    site.release("a")
    assert "late.txt" in github.files(github.proposed("a", 2))
    assert states(github) == ["closed", "open"]


def test_issues_become_cards_once_and_the_pull_request_closes_its_issue(site, github):
    number = github.hosted.issue("a", "Do it", labels=["agent"])
    github.hosted.issue("Not for agents")
    github.apply()
    command = ("import", "--from", "github:owner/repository-1", "--label", "agent", "--project", "test")
    assert "1 added" in site.helix(*command)
    assert "0 added, 1 unchanged" in site.helix(*command)
    site.serve()
    github.proposed("a")
    assert github.hosted.pulls()[0]["body"].startswith(f"Closes #{number}\n")


def test_an_integration_branch_has_one_pull_request_and_another_after_its_merge(site, github):
    tasks, branch = [quick("a"), quick("b", depends_on=["a"])], "helix-integration/main"
    github.apply(*tasks, landing="integration")
    site.serve()
    site.drained()
    ids = [card["id"] for card in site.cards().values()]
    eventually(lambda: any(all(each in pull["body"] for each in ids) for pull in github.hosted.pulls()))
    github.push("main", {"other.txt": "x"})
    eventually(lambda: "other.txt" in github.files(branch), every=0.4)
    assert "a.txt" not in github.files("main")

    github.hosted.merge(1)
    github.apply(*tasks, quick("c"), landing="integration")
    eventually(lambda: states(github) == ["closed", "open"])
    body = github.hosted.pulls()[1]["body"]
    assert site.card("c")["id"] in body and ids[0] not in body


def proposed(site, name, times=1):
    eventually(lambda: len(site.history(name, "WorkProposed")) >= times)


@pytest.mark.parametrize("moment", ["the repair", "the last verify"])
def test_a_repair_that_only_deletes_survives_a_merge_that_comes_before_it(site, github, moment):
    held = f"touch {site.scripts}/held; until [ -e {site.scripts}/go ]; do sleep 0.1; done"
    late = moment == "the last verify"
    site.script("a", "implement", "echo x > feature.txt; echo x > debug.txt")
    github.apply(quick("a"), verify=f"if [ -e other -a ! -e debug.txt ]; then {held}; fi" if late else "true")
    site.serve()
    proposed(site, "a")
    repairing = "touch $SCRIPTS/repairing; until [ -e $SCRIPTS/moved ]; do sleep 0.1; done"
    site.script("a", "implement", f"rm debug.txt; {repairing if late else held}")
    github.hosted.comment(1, "Delete debug.txt")
    if late:
        eventually((site.scripts / "repairing").exists)
        github.push("main", {"other": "x"})
        (site.scripts / "moved").touch()
    eventually((site.scripts / "held").exists)
    github.hosted.merge(1)
    (site.scripts / "go").touch()

    eventually(lambda: len(states(github)) == 2)
    github.hosted.merge(2)
    site.until("a", "done")
    assert "feature.txt" in github.files("main") and "debug.txt" not in github.files("main")


def test_a_revert_undoes_every_commit_of_a_rebased_pull_request(site, github):
    site.script("a", "implement", "echo x > file$HELIX_ATTEMPT")
    github.apply(quick("a"))
    site.serve()
    proposed(site, "a")
    before = github.files("main")
    github.hosted.comment(1, "One more")
    proposed(site, "a", 2)
    github.hosted.merge(1, "rebase")
    site.until("a", "done")
    assert len(github.files("main")) == len(before) + 2

    site.act("revert", "a")
    proposed(site, 'Revert #1 "a"')
    github.hosted.merge(2)
    site.drained()
    assert github.files("main") == before
