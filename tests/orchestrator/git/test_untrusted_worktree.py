"""Whatever the agent does with git, its files are the work, and only the card's branch moves."""

import shutil

import pytest

from tests.orchestrator.git.desk import KEPT, commit_in, contents, git, new_repository, write


def commits(tree):
    commit_in(tree.path, {})


def switches_branch(tree):
    git(tree.path, "switch", "-qc", "mine")
    commit_in(tree.path, {})


def deletes_its_branch(tree):
    git(tree.path, "switch", "-q", "--detach")
    git(tree.path, "branch", "-D", "feature/card")


def points_head_at_the_base(tree):
    git(tree.path, "symbolic-ref", "HEAD", "refs/heads/main")


def points_its_branch_at_the_base(tree):
    git(tree.path, "symbolic-ref", "refs/heads/feature/card", "refs/heads/main")


def hides_its_edit(tree):
    git(tree.path, "update-index", "--assume-unchanged", "a.txt")


def starts_a_repository_of_its_own(tree):
    (tree.path / ".git").unlink()
    git(tree.path, "init", "-q")


def deletes_the_git_file(tree):
    (tree.path / ".git").unlink()


def deletes_its_git_dir(tree):
    shutil.rmtree(tree.git_dir)


def ruins_its_git_dir(tree):
    write(tree.git_dir, {"index": "junk", "index.lock": "", "HEAD": "junk", "commondir": "/nowhere"})


@pytest.mark.parametrize(
    "deed",
    [
        commits,
        switches_branch,
        deletes_its_branch,
        points_head_at_the_base,
        points_its_branch_at_the_base,
        hides_its_edit,
        starts_a_repository_of_its_own,
        deletes_the_git_file,
        deletes_its_git_dir,
        ruins_its_git_dir,
    ],
)
def test_the_files_are_committed_after_the_agent(desk, deed):
    tip = desk.repository.tip("main")
    tree = desk.card({"a.txt": "edited", "new": "x"})
    deed(tree)
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"a.txt", "new"}
    assert (desk.repository.tip("main"), desk.repository.tip("feature/card")) == (tip, work.commit)
    assert git(tree.path, "status", "--porcelain", "--branch") == "## feature/card"


def test_commits_on_a_detached_head_stay_reachable(desk):
    tree = desk.card()
    git(tree.path, "switch", "-q", "--detach")
    detached = commit_in(tree.path, {"new": "x"})
    assert tree.commit("Work", "main").commit == detached


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_half_done_operation_is_concluded_with_the_files_as_they_stand(desk, operation):
    tree = desk.card()
    own = commit_in(tree.path, {"a.txt": "card\n"})
    newer = desk.commit({"a.txt": "user\n", "theirs": "x"})
    git(tree.path, operation, "main", check=False)
    write(tree.path, {"a.txt": "both\n"})
    work = tree.commit("Work", "main")
    assert (work.base_commit, desk.touched(work)) == (newer, {"a.txt"})
    assert desk.repository.contains("feature/card", own)
    assert git(tree.path, "status") == "On branch feature/card\nnothing to commit, working tree clean"


@pytest.mark.parametrize("commits_it", [False, True])
def test_a_nested_repository_is_committed_as_files(desk, commits_it):
    tree = desk.card()
    new_repository(tree.path / "app", {"main.rs": "x"})
    new_repository(tree.path / "app/deeper", {"lib.rs": "y"})
    if commits_it:
        commit_in(tree.path, {})
    new_repository(tree.path / "empty", {})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"app/main.rs", "app/deeper/lib.rs"}
    assert tree.commit("Again", "main") == work


def test_no_hook_runs_and_no_command_from_a_config_in_the_agents_reach(desk, tmp_path):
    ran = tmp_path / "ran"
    desk.git("config", "extensions.worktreeConfig", "true")
    tree = desk.card({".gitattributes": "* filter=probe\n", "new": "x"})
    other = new_repository(tree.path / "other", {"file": "x"})
    config = f'[filter "probe"]\nclean = touch {ran}; cat\n[core]\nfsmonitor = touch {ran}\n'
    write(other, {".git/config": config})
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "pre-commit"):
        write(desk.path, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {ran}\n"})
        (desk.path / ".git/hooks" / hook).chmod(0o755)
    for action in (tree.snapshot, lambda: tree.commit("Work", "main"), lambda: tree.set_aside(KEPT, "main")):
        write(tree.path, {".git": f"gitdir: {other}/.git\n"})
        write(tree.git_dir, {"config.worktree": config, "commondir": f"{other}/.git\n"})
        assert action()
    assert not ran.exists()


def test_a_folder_replaced_by_a_link_is_not_followed(desk):
    write(desk.path, {"a.txt": "the user's edit"})
    before = contents(desk.path)
    for action in (lambda tree: tree.commit("Work", "main"), lambda tree: tree.remove(KEPT, None)):
        path = desk.card().path
        shutil.rmtree(path)
        path.symlink_to(desk.path)
        action(desk.worktree())
        assert contents(desk.path) == before
    desk.assert_no_card_remains()
