import shutil

import pytest

from events.errors import HelixError
from tests.harness import eventually, gate, quick, result
from tests.remote import Remote


@pytest.fixture
def remote(site):
    return Remote(site)


def test_a_url_is_cloned_at_apply_but_not_on_a_dry_run_nor_beside_a_path(site, remote):
    clones = site.home.root / "clones"
    site.helix("apply", "-f", site.project_file(repository={"url": remote.url}), "--dry-run")
    mixed = [{"url": remote.url, "primary": True}, {"url": str(site.repo)}]
    refused = site.run("apply", "-f", site.project_file(repository=None, repositories=mixed))
    assert "all URLs or all local" in refused.stderr and not clones.exists()

    missing = site.run("apply", "-f", site.project_file(repository={"url": remote.url, "branch": "nope"}))
    assert missing.returncode == 1 and "no branch named nope" in missing.stderr
    remote.apply()
    (where,) = site.call("repositories.of_project", project="test")
    assert (where["clone_url"], where["default_branch"]) == (remote.url, "main")


def test_a_card_may_name_a_base_that_only_the_remote_has(site, remote):
    remote.apply(landing="push")
    remote.git("push", "origin", f"{remote.tip('main')}:refs/heads/release")

    def create(base):
        draft = {"title": "a", "branching": {"base": base}}
        return site.call("cards.create", project="test", draft=draft)

    assert create("release")["base_branch"] == "release"
    with pytest.raises(HelixError, match="no branch named nope"):
        create("nope")


def test_a_card_over_two_plain_remotes_is_done_when_both_branches_are_merged(site, remote):
    other = site.folder / "client.git"
    site.git("clone", "--bare", ".", str(other))
    site.script("a", "implement", "succeed; echo x > ../client/a.txt")
    repositories = [{"url": remote.url, "primary": True}, {"url": other.as_uri()}]
    remote.apply(quick("a"), repository=None, repositories=repositories)
    site.serve()
    branch = remote.proposed("a")
    squashed = remote.squash(branch)
    remote.push("main", {"a.txt": "edited since"})
    eventually(lambda: "of shop" not in site.card("a")["queue_reason"])
    assert site.card("a")["status"] == "pull_request"

    site.git("-C", str(other), "branch", "--force", "main", branch)
    assert site.until("a", "done")["merge_commit_hash"] == squashed


def test_push_waits_out_a_remote_that_is_gone_and_keeps_what_others_pushed(site, remote):
    site.hold("a", "implement")
    remote.apply(quick("a"), landing="push")
    site.serve()
    eventually(lambda: site.journal("a"))
    remote.push("main", {"other.txt": "x"})
    away = remote.path.rename(site.folder / "away")
    site.release("a")
    site.until("a", reason="does not appear to be a git repository")
    away.rename(remote.path)
    assert site.until("a", "done")["merge_commit_hash"] == remote.tip("main")
    assert {"a.txt", "other.txt"} <= set(remote.files("main"))
    assert site.attempts("a", "implement") == [1]


def test_an_imported_home_clones_again_and_sees_the_merge(site, remote):
    remote.apply(quick("a"))
    site.serve()
    branch = remote.proposed("a")
    site.stop()
    site.helix("export", "--with-files", "-o", site.folder / "home.tar.gz")
    shutil.rmtree(site.home.root)
    site.helix("import", site.folder / "home.tar.gz")
    squashed = remote.squash(branch)
    site.serve()
    assert site.until("a", "done")["merge_commit_hash"] == squashed


def test_the_autopilot_leaves_a_card_in_its_pull_request_and_ends(site, remote):
    site.script("any", "check", result(next_action="STOP", reason="Nothing is left"))
    site.script("any", "review", result(findings=[]))
    remote.apply(quick("a"))
    done = site.run("run", "--project", "test")
    assert "Waiting for the merge of branch" in done.stdout + done.stderr
    assert site.card("a")["status"] == "pull_request"


def test_work_that_fails_verify_with_the_base_is_repaired_before_it_is_pushed(site, remote):
    first = f"{gate('a')}; touch clash.txt a.txt"
    site.script("a", "implement", f'if [ "$HELIX_ATTEMPT" = 1 ]; then {first}; else rm clash.txt; fi')
    remote.apply(quick("a"), verify="! ls clash.txt other.txt")
    site.serve()
    eventually(lambda: site.journal("a"))
    remote.push("main", {"other.txt": "x"})
    site.release("a")
    branch = remote.proposed("a")
    assert remote.files(branch) == ["README.md", "a.txt", "other.txt"]
    assert remote.git("rev-list", "--count", f"origin/main..origin/{branch}") == "1"


def test_an_integration_branch_keeps_a_revert_of_what_the_base_then_takes(site):
    remote, branch = Remote(site), "helix-integration/main"
    remote.apply(quick("a"), landing="integration")
    site.serve()
    site.until("a", "done")
    taken = remote.tip(branch)
    remote.git("switch", "--detach", "origin/main")
    remote.git("merge", "--squash", taken)
    remote.git("commit", "--message", "Squashed")
    site.act("revert", "a")
    site.drained()
    reverted = remote.tip(branch)

    remote.git("push", "origin", "HEAD:main")
    eventually(lambda: remote.tip(branch) != reverted)
    assert "a.txt" in remote.files("main") and "a.txt" not in remote.files(branch)
