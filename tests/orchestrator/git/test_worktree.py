import os
import shutil

import pytest

from orchestrator.git.process import GitError
from orchestrator.git.scratch import scratch_tree
from orchestrator.git.worktree import Opened, Worktree
from tests.orchestrator.git.desk import KEPT, commit_in, contents, git, write


def test_edits_are_committed_on_the_cards_branch_and_nowhere_else(desk):
    before = contents(desk.path)
    odd = {"with space": "1", "line\nbreak": "2", "-rf": "3", ":(glob)*": "4"}
    tree = desk.card({**odd, "a.txt": "edited\n", "b.txt": None, "debug.log": "ignored"})
    work = tree.commit("--amend $(touch x)\0", "main")
    assert desk.touched(work) == {*odd, "a.txt", "b.txt"}
    assert (work.changed, work.base_commit) == (True, desk.repository.tip("main"))
    assert desk.git("log", "-1", "--format=%an <%ae> %s", "feature/card") == (
        "Helix <helix@localhost> --amend $(touch x)"
    )
    assert tree.commit("Again", "main") == work
    assert git(tree.path, "status", "--porcelain") == ""
    assert contents(desk.path) == before


def test_a_name_that_is_not_utf8_survives_in_commits_and_in_the_record(desk):
    tree = desk.card()
    ours, theirs = os.fsdecode(b"caf\xe9"), os.fsdecode(b"set-up\xff")
    tree.before_setup()
    try:
        write(tree.path, {theirs: "x"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    tree.mark_set_up()
    write(tree.path, {ours: "x"})
    assert desk.touched(desk.worktree().commit("Work", "main")) == {ours}


def test_the_users_identity_is_used_as_soon_as_they_set_one(desk):
    tree = desk.card({"a.txt": "1"})
    tree.commit("First", "main")
    desk.git("config", "user.name", "Ada")
    desk.git("config", "user.email", "ada@example.com")
    write(tree.path, {"a.txt": "2"})
    commit = tree.commit("Second", "main").commit
    assert desk.git("log", "-1", "--format=%an %ce", commit) == "Ada ada@example.com"


def test_undone_edits_count_as_no_change(desk):
    tree = desk.card()
    assert not tree.commit("Nothing", "main").changed
    commit_in(tree.path, {"a.txt": "tried\n"})
    write(tree.path, {"a.txt": "a\n"})
    assert not tree.commit("Undo", "main").changed


def test_files_folders_and_links_can_take_each_others_place(desk):
    tree = desk.card({"a.txt": None, "a.txt/inner": "x", "lib/app.py": "other"})
    shutil.rmtree(tree.path / "src")
    (tree.path / "src").symlink_to("lib")
    assert desk.touched(tree.commit("Swap", "main")) == {
        "a.txt",
        "a.txt/inner",
        "src",
        "src/app.py",
        "lib/app.py",
    }


@pytest.mark.parametrize(
    ("theirs", "chosen"),
    [("feature/card", "feature/card-2"), ("feature", "feature-card"), ("feature/card/x", "feature/card-2")],
)
def test_a_users_branch_is_never_taken_over(desk, theirs, chosen):
    desk.git("branch", theirs)
    tree = desk.card({"a.txt": "edited"})
    assert tree.open("main", "feature/card").branch == chosen
    tree.commit("Work", "main")
    tree.remove(KEPT, None)
    assert desk.repository.tip(theirs) == desk.repository.tip("main")


def test_only_a_worktree_without_work_follows_the_base(desk):
    idle, busy = desk.card(card="idle"), desk.card({"new": "x"}, card="busy")
    assert idle.open("main", "feature/idle") == Opened("feature/idle", fresh=False)
    desk.commit({"a.txt": "newer\n", "b.txt": None})
    assert idle.open("main", "feature/idle").fresh
    assert contents(idle.path) == contents(desk.path)
    assert not busy.open("main", "feature/busy").fresh
    assert contents(busy.path)["a.txt"] == "a\n"


def test_a_deleted_folder_comes_back_from_its_branch(desk):
    work = desk.card({"new": "x"}).commit("Work", "main")
    shutil.rmtree(desk.home)
    desk.git("worktree", "prune")
    assert desk.worktree().open("main", "feature/renamed") == Opened(
        "feature/card", fresh=True, has_work=True
    )
    shutil.rmtree(desk.home)
    assert desk.worktree().commit("Not a deletion of every file", "main") == work


def test_a_deleted_folder_and_branch_come_back_from_the_recorded_commit(desk):
    work = desk.card({"new": "x"}).commit("Work", "main")
    shutil.rmtree(desk.home)
    desk.git("worktree", "prune")
    desk.git("branch", "-D", "feature/card")
    desk.worktree().open("main", "feature/card", work.commit)
    assert desk.worktree().commit("Nothing new", "main") == work
    assert desk.worktree("other").open("main", "feature/other", "f" * 40).fresh


def test_a_card_branch_that_the_user_stands_on_is_neither_moved_nor_deleted(desk):
    tree = desk.card({"new": "x"})
    work = tree.commit("Work", "main")
    desk.git("switch", "-q", "--ignore-other-worktrees", "feature/card")
    write(tree.path, {"new": "y"})
    with pytest.raises(GitError, match="is checked out in"):
        tree.commit("More", "main")
    assert desk.show(tree.remove(KEPT, None), "new") == "y"
    assert desk.git("rev-parse", "HEAD") == work.commit


def test_a_moved_home_keeps_its_edits_and_a_second_home_gets_its_own_branch(desk, tmp_path):
    desk.card({"new": "x"})
    desk.home.rename(tmp_path / "moved")
    moved = Worktree(desk.repository, tmp_path / "moved/worktrees/card")
    assert moved.open("main", "feature/card") == Opened("feature/card", fresh=False, has_work=True)
    second = Worktree(desk.repository, tmp_path / "second/card")
    assert second.open("main", "feature/card").branch == "feature/card-2"
    assert second.remove(KEPT, None) is None
    assert desk.touched(moved.commit("Work", "main")) == {"new"}


def test_files_of_unknown_origin_are_kept_before_the_worktree_replaces_them(desk):
    write(desk.home / "worktrees/card", {"notes": "precious"})
    assert contents(desk.card().path) == contents(desk.path)
    assert desk.show(desk.git("for-each-ref", "--format=%(refname)", KEPT), "notes") == "precious"


def test_set_aside_keeps_stray_work_and_cleans_the_tree(desk, processes):
    tree = desk.card()
    processes.count = 0
    assert tree.set_aside(KEPT, "main") is None
    assert processes.count == 1 or desk.repository.uses_reftable
    commit_in(tree.path, {"a.txt": "committed"})
    write(tree.path, {"new/file": "loose"})
    ref = tree.set_aside(KEPT, "main")
    assert (desk.show(ref, "a.txt"), desk.show(ref, "new/file")) == ("committed", "loose")
    assert contents(tree.path) == contents(desk.path)
    assert not tree.commit("Nothing", "main").changed


def test_remove_keeps_only_what_did_not_land(desk, tmp_path):
    desk.git("worktree", "add", "-q", "--detach", tmp_path / "unplugged")
    shutil.rmtree(tmp_path / "unplugged")
    done, late = desk.card({"x": "1"}, "done"), desk.card({"y": "1"}, "late")
    assert done.remove(KEPT, done.commit("Work", "main").commit) is None
    landed = late.commit("Work", "main").commit
    write(late.path, {"cache/later": "2"})
    (late.path / "cache").chmod(0o000)
    assert desk.show(late.remove(KEPT, landed), "cache/later") == "2"
    assert late.remove(KEPT, landed) is None
    assert desk.card(card="idle").remove(KEPT, None) is None
    desk.assert_no_card_remains()
    assert "unplugged" in desk.git("worktree", "list")


def test_a_snapshot_changes_nothing(desk):
    assert desk.worktree().snapshot() is None
    tree = desk.card({"new": "x", "a.txt": "edited"})
    status = git(tree.path, "status", "--porcelain=v2", "--branch")
    assert desk.show(tree.snapshot(), "new") == "x"
    assert git(tree.path, "status", "--porcelain=v2", "--branch") == status


def test_a_scratch_tree_replaces_a_leftover_and_is_gone_afterwards(desk):
    path, tip = desk.home / "worktrees/verify", desk.repository.tip("main")
    write(path, {"leftover": "x"})
    with pytest.raises(KeyError), scratch_tree(desk.repository, path, tip):
        assert contents(path) == contents(desk.path)
        assert (git(path, "rev-parse", "HEAD"), git(path, "status", "--porcelain")) == (tip, "")
        raise KeyError
    desk.assert_no_card_remains()
    with pytest.raises(GitError, match="holds the repository"), scratch_tree(desk.repository, desk.path, tip):
        pass


def test_a_hand_over_takes_few_processes(desk, processes):
    if desk.repository.uses_reftable:
        pytest.skip("with reftable, reading a HEAD takes a process")
    desk.card({"x": "1"}, "warm").commit("Work", "main")
    finished = desk.card({"y": "1"}, "finished")
    processes.count = 0
    finished.commit("Work", "main")
    desk.card(card="next")
    assert processes.count <= 10
