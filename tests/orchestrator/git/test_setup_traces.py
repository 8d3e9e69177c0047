import pytest

from tests.orchestrator.git.desk import KEPT, commit_in, git, write

INSTALL = {
    "node_modules/x/index.js": "x",
    "we[i]rd */x": "x",
    "lock": "1",
    "a.txt": "set-up\n",
    "b.txt": None,
}


def set_up(tree, files, goes_on=False):
    tree.before_setup()
    write(tree.path, files)
    tree.mark_set_up(goes_on=goes_on)


@pytest.mark.parametrize("agent_commits", [False, True])
def test_what_set_up_wrote_is_not_the_agents_diff_even_after_a_restart(desk, agent_commits):
    set_up(desk.card(), INSTALL)
    tree = desk.worktree()
    write(tree.path, {"new": "x", "weird x/y": "x"})
    if agent_commits:
        commit_in(tree.path, {})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"new", "weird x/y"}
    assert (tree.path / "a.txt").read_text() == "set-up\n"
    assert tree.remove(KEPT, work.commit) is None


@pytest.mark.parametrize("agent_commits", [False, True])
@pytest.mark.parametrize("cloned", [False, True])
def test_a_new_file_in_a_folder_that_set_up_made_is_the_agents(desk, agent_commits, cloned):
    tree = desk.card()
    tree.before_setup()
    write(tree.path, INSTALL)
    (tree.path / "empty").mkdir()
    if cloned:
        git(tree.path, "clone", desk.path, "node_modules/y")
    tree.mark_set_up()
    mine = {"node_modules/x/mine.js": "x", "node_modules/y/mine.js": "x", "empty/001.sql": "x"}
    write(tree.path, mine)
    if agent_commits:
        commit_in(tree.path, {})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == set(mine)
    assert tree.remove(KEPT, work.commit) is None


def test_what_may_be_set_ups_or_the_agents_is_left_out_and_kept(desk):
    tree = desk.card()
    set_up(tree, INSTALL, goes_on=True)
    assert tree.keep_left_out(KEPT) is None
    write(tree.path, {"new": "x", "node_modules/cache": "x", "lock": "edited"})
    left_out = tree.keep_left_out(KEPT)
    work = tree.commit("Work", "main")
    assert (desk.touched(work), left_out.paths) == ({"new"}, ("lock", "node_modules/cache"))
    assert tree.remove(KEPT, work.commit) == left_out.ref
    assert desk.show(left_out.ref, "lock") == "edited"
    desk.assert_no_card_remains()


def test_a_tracked_file_that_the_agent_changes_further_is_the_agents(desk):
    tree = desk.card()
    set_up(tree, INSTALL)
    write(tree.path, {"a.txt": "set-up\nagent\n"})
    assert desk.touched(tree.commit("Work", "main")) == {"a.txt"}


def test_uncommitted_edits_stay_the_agents_when_set_up_runs_again(desk):
    tree = desk.card()
    set_up(tree, INSTALL)
    write(tree.path, {"src/app.py": "agent", "pkg/mine": "agent"})
    set_up(tree, {"a.txt": "again\n", "pkg/generated": "x", "src/app.py": "overwritten"})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"src/app.py", "pkg/mine"}
    assert desk.show(work.commit, "src/app.py") == "agent"


def test_set_up_alone_neither_pins_a_worktree_nor_is_set_aside(desk):
    tree = desk.card()
    set_up(tree, INSTALL)
    assert tree.set_aside(KEPT, "main") is None
    assert not tree.open("main", "feature/card").fresh
    newer = desk.commit({"a.txt": "newer\n", "lock": "tracked now"})
    assert tree.open("main", "feature/card").fresh
    assert (tree.path / "node_modules/x/index.js").exists()
    write(tree.path, {"lock": "agent"})
    work = tree.commit("Work", "main")
    assert (work.base_commit, desk.touched(work)) == (newer, {"lock"})


def test_a_set_up_that_was_cut_short_runs_again_and_leaves_nothing_in_the_diff(desk):
    tree = desk.worktree()
    tree.open("main", "feature/card")
    tree.before_setup()
    write(tree.path, INSTALL)
    assert desk.worktree().open("main", "feature/card").fresh
    set_up(tree, {"more": "x"})
    assert not tree.commit("Nothing", "main").changed


def test_a_project_without_set_up_costs_no_process(desk, processes):
    tree = desk.worktree()
    tree.open("main", "feature/card")
    processes.count = 0
    desk.worktree().mark_set_up(ran=False)
    assert processes.count == 0
    assert not tree.open("main", "feature/card").fresh


def test_bytecode_is_no_work_even_where_git_does_not_ignore_it(desk):
    tree = desk.card()
    write(tree.path, {"src/app.py": "new", "src/__pycache__/app.cpython-311.pyc": "x"})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"src/app.py"}
    assert tree.remove(KEPT, work.commit) is None
