"""The user drops or amends commits of the base branch after a card was cut from them."""

import pytest

from orchestrator.git.landing import Conflict, Landed, advance, prepare
from tests.orchestrator.git.desk import KEPT, contents, write

REWRITES = {
    "reset": ["reset --hard HEAD~"],
    "amend": ["rm -q secret", "checkout HEAD~ -- a.txt", "commit --amend --allow-empty -m Better"],
    "new root": ["reset --hard HEAD~", "commit --amend -m Another"],
}


@pytest.fixture(params=REWRITES)
def rewrite(request, desk):
    desk.commit({"secret": "key", "a.txt": "regretted\n"})
    return lambda: [desk.git(*command.split()) for command in REWRITES[request.param]]


def prepared(desk, work):
    return prepare(desk.repository, "main", work.commit, work.base_commit, "Work", "card")


@pytest.mark.parametrize("when", ["during the run", "at the gate", "before a repair", "while it was closed"])
def test_only_the_cards_own_changes_land(desk, rewrite, when):
    tree = desk.card({"mine": "x"})
    if when == "during the run":
        rewrite()
    work = tree.commit("Work", "main")
    if when != "during the run":
        rewrite()
    if when == "before a repair":
        assert tree.merge_base_in("main") == ()
        assert not (tree.path / "secret").exists()
        work = tree.commit("Repair", "main")
    if when == "while it was closed":
        tree.remove(KEPT, None)
        tree.open("main", "feature/card", work.commit, work.base_commit)
        work = tree.commit("Again", "main")
    before = contents(desk.path)
    assert desk.touched(work) == {"mine"}
    assert advance(desk.repository, "main", prepared(desk, work)) == Landed()
    assert contents(desk.path) == before | {"mine": "x"}
    assert tree.remove(KEPT, work.commit) is None


def test_dropped_commits_are_no_evidence_of_work(desk, rewrite):
    tree = desk.card()
    rewrite()
    assert not tree.commit("Nothing", "main").changed


def test_work_that_builds_on_a_dropped_change_conflicts_and_can_be_repaired(desk, rewrite):
    tree = desk.card({"a.txt": "regretted, and more\n"})
    work = tree.commit("Work", "main")
    rewrite()
    assert isinstance(prepared(desk, work), Conflict)
    assert tree.merge_base_in("main") == ("a.txt",)
    assert tree.commit("Nothing", "main").unresolved == ("a.txt",)
    write(tree.path, {"a.txt": "a, and more\n"})
    assert advance(desk.repository, "main", prepared(desk, tree.commit("Repair", "main"))) == Landed()
    assert desk.git("show", "--name-only", "--format=") == "a.txt"
