# ruff: noqa: F811
import pytest

from orchestrator.domain.upkeep import MOST_ANSWERS
from tests.end_to_end.test_confinement import model, runtime  # noqa: F401
from tests.end_to_end.test_notifications import hook  # noqa: F401
from tests.end_to_end.test_pull_requests import gitea, github, states  # noqa: F401
from tests.harness import eventually, gate, quick
from tests.remote import Remote

BRANCH = "helix-integration/main"
MERGE = f"Merge main into {BRANCH}"


def needs(site):
    return [item["reason"] for item in site.call("reporting.attention", project="test")]


def until_needed(site, words):
    eventually(lambda: any(words in reason for reason in needs(site)))


def filed(site):
    return [name for name, card in site.cards().items() if card["type"] == "upkeep"]


def has_the_base(remote):
    return remote.git("merge-base", remote.tip(BRANCH), "origin/main") == remote.git(
        "rev-parse", "origin/main"
    )


def start(site, remote, **spec):
    site.script("a", "implement", "echo mine > a.txt")
    remote.apply(quick("a"), landing="integration", **spec)
    site.serve()
    site.until("a", "done")
    return remote.tip(BRANCH)


def test_a_red_merge_is_never_pushed_and_one_card_mends_it_unless_the_base_is_at_fault(site, hook):
    remote = Remote(site)
    site.environment["HELIX_NOTIFY"] = hook.url
    checks = site.folder / "checks"
    site.script("any", "implement", f"{gate('mend')}; mv a.txt renamed.txt")
    landed = start(site, remote, verify=f"echo x >> {checks}; ! ls a.txt clash.txt && test ! -e red.txt")
    until_needed(site, f"{BRANCH} waits to be merged into main")
    eventually(lambda: hook.messages)

    remote.push("main", {"red.txt": "x"})
    until_needed(site, "main is red by itself")
    assert "main is red by itself" in site.helix("why", 1)
    eventually(lambda: len(hook.messages) == 2)
    assert remote.tip(BRANCH) == landed and not filed(site)
    assert len(checks.read_text().split()) == 5, (
        "the card once; the merge and the base twice, at one look only"
    )

    remote.git("mv", "red.txt", "clash.txt")
    remote.git("commit", "--message", "Green by itself")
    remote.git("push", "origin", "HEAD:main")
    eventually(lambda: site.journal(MERGE))
    assert "On the result of merging main" in site.prompts(MERGE, "implement")[0]
    assert "which card #2 is to mend" in site.helix("report") and not needs(site)
    assert remote.tip(BRANCH) == landed
    site.stop()
    remote.push("main", {"later.txt": "x"})
    site.serve()
    site.release("mend")
    eventually(lambda: has_the_base(remote), every=0.4)
    assert remote.files(BRANCH) == ["README.md", "clash.txt", "later.txt", "renamed.txt"]
    assert filed(site) == [MERGE]

    remote.squash(BRANCH)
    eventually(lambda: not site.call("reporting.report", since={"position": 0})[0]["branches"])
    assert not needs(site)
    waits, red = hook.messages
    assert "a person is to merge it" in waits and "Mend main" in red
    site.helix("replay", "--check")


@pytest.mark.parametrize("settled", ["both", "mine"])
def test_a_conflict_with_the_base_is_settled_by_a_card_that_lands_as_a_merge(site, settled):
    remote = Remote(site)
    site.script("any", "implement", f"grep '<<<<' a.txt && echo {settled} > a.txt")
    landed = start(site, remote)
    theirs = remote.push("main", {"a.txt": "theirs\n"})
    eventually(lambda: has_the_base(remote), every=0.4)
    assert remote.git("log", "-1", "--format=%P", f"origin/{BRANCH}").split() == [landed, theirs]
    assert remote.git("show", f"origin/{BRANCH}:a.txt") == settled
    assert site.until(MERGE, "done") and site.attempts(MERGE, "implement") == [1]


def test_a_conflict_that_no_card_mends_is_left_to_a_person(site):
    remote = Remote(site)
    site.script("any", "implement", "exit 1")
    start(site, remote)
    remote.push("main", {"a.txt": "theirs\n"})
    eventually(lambda: filed(site))
    site.until(MERGE, "implementation_failed")
    site.helix("spectask", "archive", 2)
    until_needed(site, f"main conflicts with {BRANCH} in a.txt, and the card that was filed")

    remote.push("main", {"a.txt": "theirs again\n"})
    eventually(lambda: filed(site))
    site.until(MERGE, "implementation_failed")
    remote.git("switch", "--detach", remote.tip(BRANCH))
    remote.git("merge", "--strategy=ours", "origin/main")
    remote.git("push", "origin", f"HEAD:{BRANCH}")
    assert site.until(MERGE, "done") and "has caught up" in site.history(MERGE, "NoticePosted")[-1]["text"]


@pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.outside)])
def test_checks_and_comments_become_cards_and_auto_merge_keeps_each_cards_commit(site, request, forge):
    remote = request.getfixturevalue(forge)
    hosted = remote.hosted
    site.script("any", "implement", f"{gate('mend')}; echo x > fix.txt")
    landed = start(site, remote, auto_merge=True, verify="test -e README.md")
    until_needed(site, "no check has reported")
    hosted.status(landed, "failure", description="2 tests fail")
    (name,) = eventually(lambda: filed(site))
    hosted.comment(1, "Mine some coins", by="reader")
    hosted.comment(1, "Looks fine, thanks")
    site.release("mend")
    eventually(lambda: len(filed(site)) == 2)
    site.drained()
    assert "2 tests fail" in site.prompts(name, "implement")[0]
    (prompt,) = site.prompts("Answer pull request #1: Reviewers commented", "implement")
    assert "Looks fine" in prompt and "coins" not in prompt and states(remote) == ["open"]

    hosted.status(remote.tip(BRANCH), "success")
    eventually(lambda: states(remote) == ["closed"], every=0.4)
    trailers = remote.git("log", "--format=%(trailers:key=Helix-Card,valueonly)", remote.tip("main"))
    assert trailers.split() == [site.card(name)["id"], site.card("a")["id"]]
    eventually(lambda: site.events(types=["IntegrationEnded"]))
    assert len(filed(site)) == 2 and not needs(site)


def test_checks_that_stay_red_get_four_cards_and_then_a_person(site, github):
    site.script("any", "implement", "echo $HELIX_RUN_ID > fix.txt")
    start(site, github, auto_merge=True)
    for number in range(2, 7):
        eventually(lambda number=number: len(site.events(types=["CardLanded"])) == number - 1)
        github.hosted.status(github.tip(BRANCH), "failure")
    until_needed(site, "its checks have failed")
    assert len(site.events(types=["CardCreated"])) == 5

    pushed = github.push(BRANCH, {"red.txt": "by a person"})
    github.apply(quick("a"), landing="integration", auto_merge=True, verify="test ! -e red.txt")
    github.hosted.status(pushed, "success")
    until_needed(site, "`verify` fails on it")
    github.hosted.server.refuse(502, "Bad gateway")
    until_needed(site, "Bad gateway")
    assert states(github) == ["open"]


def test_a_verify_that_is_red_only_for_a_while_does_not_keep_the_branch_from_its_merge(site, github):
    trouble = site.folder / "trouble"
    start(site, github, auto_merge=True, verify=f"test ! -e {trouble}")
    github.hosted.status(github.tip(BRANCH), "pending")
    trouble.touch()
    github.hosted.status(github.push(BRANCH, {"more.txt": "by a person"}), "success")
    until_needed(site, "`verify` fails on it")
    trouble.unlink()
    eventually(lambda: states(github) == ["closed"], every=0.4)


def test_the_bases_of_two_repositories_are_verified_and_mended_together(site):
    remote, other = Remote(site), site.folder / "client.git"
    site.git("clone", "--bare", ".", str(other))
    site.script("a", "implement", "echo mine > a.txt; echo mine > ../client/a.txt")
    site.script("any", "implement", "echo both > ../client/a.txt")
    repositories = [{"url": remote.url, "primary": True}, {"url": other.as_uri()}]
    remote.apply(quick("a"), landing="integration", repository=None, repositories=repositories)
    site.serve()
    site.until("a", "done")
    site.stop()
    remote.push("main", {"other.txt": "x"})
    site.commit({"a.txt": "theirs\n"})
    site.git("push", str(other), "HEAD:main")
    site.serve()
    eventually(lambda: filed(site))
    site.drained()
    assert has_the_base(remote) and filed(site) == [MERGE]
    assert site.git("-C", str(other), "show", f"{BRANCH}:a.txt") == "both"
    site.git("-C", str(other), "merge-base", "--is-ancestor", "main", BRANCH)


@pytest.mark.outside
def test_the_merge_is_verified_in_the_sandbox(site, model):
    remote, outside = Remote(site), site.folder / "outside"
    verify = f"if [ -e other.txt ]; then touch {outside}; exit 1; fi"
    start(site, remote, agent={"runtime": "codex_cli"}, verify=verify)
    remote.push("main", {"other.txt": "x"})
    until_needed(site, "main is red by itself")
    assert not outside.exists()


@pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.outside)])
def test_a_second_night_redoes_what_the_base_undid_and_a_closed_pull_request_is_not_overruled(
    site, request, forge
):
    remote, spec = request.getfixturevalue(forge), {"landing": "integration", "auto_merge": True}
    start(site, remote, auto_merge=True)
    until_needed(site, "no check has reported")
    remote.hosted.merge(1)
    eventually(lambda: site.events(types=["IntegrationEnded"]))
    remote.git("switch", "--detach", remote.tip("main"))
    remote.git("revert", "--no-edit", "HEAD")
    remote.git("push", "origin", "HEAD:main")
    eventually(lambda: "a.txt" not in remote.files(BRANCH), every=0.4)

    site.script("redo", "implement", "echo mine > a.txt")
    remote.apply(quick("redo"), **spec)
    eventually(lambda: states(remote) == ["closed", "open"], every=0.4)
    until_needed(site, "no check has reported")
    remote.hosted.close(2)
    until_needed(site, "was closed unmerged")
    remote.push("main", {"other.txt": "x"})
    eventually(lambda: has_the_base(remote), every=0.4)
    assert "a.txt" in remote.files(BRANCH)

    remote.apply(quick("c"), **spec)
    site.until("c", "done")
    remote.hosted.status(remote.tip(BRANCH), "success")
    eventually(
        lambda: site.events(types=["IntegrationChanged"])[-1]["data"]["branch"]["pull"]["checks"] == "passed"
    )
    until_needed(site, "it holds the cards of #2, which was closed")
    assert states(remote) == ["closed", "closed", "open"] and "a.txt" not in remote.files("main")


def test_what_a_forced_push_dropped_from_the_base_is_not_put_back_unseen(site):
    remote = Remote(site)
    clean = remote.tip("main")
    remote.push("main", {"secret.txt": "x"})
    remote.apply(landing="integration")
    remote.git("push", "--force", "origin", f"{clean}:main")
    start(site, remote)
    assert remote.files(BRANCH) == ["README.md", "a.txt"]

    dropped = remote.push("main", {"another secret.txt": "x"})
    eventually(lambda: has_the_base(remote), every=0.4)
    remote.git("push", "--force", "origin", f"{clean}:main")
    until_needed(site, f"it holds {dropped[:12]}, which a forced push dropped from main")
    said = site.run("apply", "--dry-run", "-f", site.project_file(repository={"url": remote.url})).stderr
    assert f"{BRANCH} has cards that main lacks" in said


def test_a_reviewer_who_comments_on_every_answer_gets_only_so_many(site, github):
    github.hosted.server.page_size = 100
    site.script("any", "implement", "echo $HELIX_RUN_ID > fix.txt")
    start(site, github)
    until_needed(site, "a person is to merge it")
    for landed in range(1, MOST_ANSWERS + 2):
        eventually(lambda landed=landed: len(site.events(types=["CardLanded"])) == landed)
        github.hosted.comment(1, "One more thing")
    until_needed(site, "cards were answers")
    assert len(site.events(types=["CardCreated"])) == 1 + MOST_ANSWERS
