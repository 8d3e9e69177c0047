"""Ways in which tools like this one have lost work or hung on git."""

import shutil

from tests.harness import Site, eventually, quick

GATED = {"spec": "auto", "implementation": "human"}


def cleared(site, name):
    return eventually(lambda: site.history(name, "WorktreeCleared"))[0]


def test_a_branch_goes_only_once_its_work_is_on_the_base_or_under_a_kept_ref(site):
    site.serve()
    site.apply(quick("a"), approvals=GATED)
    site.until("a", "implementation_review")
    assert "a.txt" in site.git("ls-tree", site.git("branch", "--list", "feature/*", "--format=%(refname)"))
    site.act("move", "a", target="done")
    assert "a.txt" in site.git("ls-tree", cleared(site, "a")["kept_ref"])
    assert site.landed() == [] and site.git("branch", "--list", "feature/*") == ""


def test_deleting_one_card_leaves_the_others_whole_and_finished_cards_give_their_disk_back(site):
    site.hold("any", "implement")
    site.serve()
    site.apply(*map(quick, "abc"), verify="ls")
    eventually(lambda: len(site.journal()) == 3)
    site.helix("spectask", "delete", "-f", 2)
    eventually(lambda: site.events(types=["WorktreeCleared"]))
    for name in "ac":
        site.release(name)
    site.drained()
    assert [site.changed_by(name) for name in "ac"] == [["a.txt"], ["c.txt"]]
    assert [cleared(site, name)["kept_ref"] for name in "ac"] == [None, None]
    site.git("fsck", "--strict")
    assert [*site.home.root.glob("worktrees/*"), *site.home.root.glob("verify/*")] == []
    assert (site.git("branch"), len(site.git("worktree", "list").splitlines())) == ("* main", 1)


def test_a_card_that_cannot_be_merged_holds_up_no_other(site):
    site.script("a", "implement", '[ "$HELIX_ATTEMPT" != 1 ] || echo card > README.md')
    site.serve()
    site.apply(quick("a"), quick("b"), approvals=GATED)
    cards = [site.until(name, "implementation_review")["id"] for name in "ab"]
    site.commit({"README.md": "the user's"})
    site.call("cards.judge_all", cards=cards, implementation=True)
    assert "README.md" in site.until("a", "implementation_failed")["metadata"]["error"]
    assert site.landed() == [site.until("b", "done")["id"]]


def test_a_submodule_is_filled_from_local_objects_or_the_card_fails_and_frees_its_slot(site):
    lib = Site(site.folder / "lib")
    site.git("-c", "protocol.file.allow=always", "submodule", "add", str(lib.repo), "lib")
    site.git(
        "-C", "lib", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-m", "Unpushed"
    )
    site.git("commit", "-am", "Add lib")
    site.serve()
    site.apply(quick("a"), verify="test -e lib/README.md")
    site.until("a", "done")
    shutil.rmtree(site.repo / ".git/modules")
    site.apply(quick("a"), quick("b"), quick("c"), limits={"implementation": 1})
    for name in "bc":
        assert "submodule lib" in site.until(name, "implementation_failed")["metadata"]["error"]


def test_a_repository_with_no_commit_says_so(site):
    site.git("update-ref", "-d", "refs/heads/main")
    done = site.run("apply", "-f", site.project_file(quick("a")))
    assert done.returncode == 1 and "has no commit yet" in done.stderr


def test_a_card_lands_where_git_has_no_identity(site):
    site.git("config", "--remove-section", "user")
    site.serve()
    site.apply(quick("a"))
    site.until("a", "done")
    assert site.git("log", "-1", "--format=%an") == "Helix"


def test_a_signer_that_asks_for_a_passphrase_is_told_of_and_the_work_lands_once_it_is_mended(site):
    signer = site.folder / "signer"
    signer.write_text("#!/bin/sh\nread -r passphrase < /dev/tty\n")
    signer.chmod(0o755)
    site.git("config", "gpg.program", str(signer))
    site.git("config", "commit.gpgsign", "true")
    site.serve()
    site.apply(quick("a"))
    assert "could not be signed" in site.until("a", "implementation_failed")["metadata"]["error"]
    site.git("config", "commit.gpgsign", "false")
    site.act("start", "a")
    site.until("a", "done")
    assert site.attempts("a", "implement") == [1]
