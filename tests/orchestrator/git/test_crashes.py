"""Each operation dies before and after each of its git processes in turn, and is then done again."""

import os
from itertools import count

from tests.orchestrator.git.desk import KEPT, contents, git, write


def crashes(desk, processes, arrange, action):
    for step in count():
        card = f"card{step}"
        arrange(card)
        if not processes.killed_at(step, lambda card=card: action(desk.worktree(card))):
            assert step > 0
            return
        yield desk.worktree(card)


def test_a_half_made_worktree_is_finished(desk, processes):
    def open_it(tree):
        return tree.open("main", f"feature/{tree.path.name}")

    for tree in crashes(desk, processes, lambda card: None, open_it):
        opened = open_it(tree)
        assert (opened.branch, opened.fresh) == (f"feature/{tree.path.name}", True)
        assert contents(tree.path) == contents(desk.path)
        assert git(tree.path, "status", "--porcelain") == ""


def test_a_branch_that_the_user_made_after_the_crash_stays_theirs(desk, processes):
    assert processes.killed_at(2, desk.card)
    theirs = desk.commit({"theirs": "x"})
    desk.git("branch", "feature/card")
    assert desk.worktree().open("main", "feature/card").branch == "feature/card-2"
    assert desk.repository.tip("feature/card") == theirs


def test_a_half_done_commit_is_made_once(desk, processes):
    def commit(tree):
        return tree.commit("Work", "main")

    for tree in crashes(desk, processes, lambda card: desk.card({"new": "x"}, card), commit):
        assert desk.touched(commit(tree)) == {"new"}
        assert git(tree.path, "rev-list", "--count", "main..") == "1"


def test_a_half_done_merge_still_reports_its_conflict(desk, processes):
    def diverge(card):
        desk.card({"a.txt": f"{card}\n"}, card)
        desk.commit({"a.txt": f"user against {card}\n"})

    for tree in crashes(desk, processes, diverge, lambda tree: tree.merge_base_in("main")):
        assert tree.merge_base_in("main") == ("a.txt",)
        assert (tree.path / "a.txt").read_text().count("<<<<<<<") == 1


def test_a_half_done_removal_still_keeps_the_work(desk, processes):
    def remove(tree):
        return tree.remove(f"refs/helix/kept/{tree.path.name}", None)

    for tree in crashes(desk, processes, lambda card: desk.card({"new": card}, card), remove):
        ref = remove(tree)
        assert desk.show(ref, "new") == tree.path.name
        assert desk.git("for-each-ref", "--format=%(refname)", ref.rpartition("/")[0]) == ref
    desk.assert_no_card_remains()


def test_what_a_power_cut_leaves_in_the_cards_git_state_is_cleared(desk):
    tree = desk.card({"new": "x"})
    leftovers = {"helix/card/index": "", "helix/card/index.lock": ""}
    if not desk.repository.uses_reftable:
        leftovers["refs/heads/feature/card.lock"] = ""
    write(desk.repository.common_dir, leftovers)
    for name in leftovers:
        os.utime(desk.repository.common_dir / name, (1, 1))
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"new"}
    assert tree.remove(KEPT, work.commit) is None
