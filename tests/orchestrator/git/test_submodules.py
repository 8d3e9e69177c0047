import shutil

import pytest

from orchestrator.git.process import GitError
from orchestrator.git.scratch import scratch_tree
from tests.orchestrator.git.desk import KEPT, commit_in, contents, git, new_repository, write

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def with_submodules(desk, tmp_path):
    """`lib` is at a commit that its remote never got, and has a submodule of its own."""
    inner = new_repository(tmp_path / "inner", {"deep": "deep"})
    lib = new_repository(tmp_path / "lib", {"code": "pushed"})
    git(lib, *LOCAL, "submodule", "add", inner, "inner")
    commit_in(lib, {})
    desk.git(*LOCAL, "submodule", "add", "../lib", "lib")
    desk.git(*LOCAL, "submodule", "update", "--init", "--recursive")
    commit_in(desk.path / "lib", {"code": "unpushed"})
    desk.commit({})
    return desk


def test_submodules_are_filled_from_local_objects_and_edits_in_them_are_kept(with_submodules):
    desk = with_submodules
    config = (desk.path / ".git/config").read_text()
    tree = desk.card({"new": "x"})
    work = tree.commit("Work", "main")
    assert desk.touched(work) == {"new"}
    with scratch_tree(desk.repository, desk.home / "verify", work.commit) as path:
        assert contents(path) == contents(tree.path) == {**contents(desk.path), "new": "x"}
    assert desk.card(card="idle").remove(KEPT, None) is None
    write(tree.path, {"lib/inner/deep": "edited"})
    assert desk.show(tree.remove(KEPT, work.commit), "lib/inner/deep") == "edited"
    assert (desk.path / ".git/config").read_text() == config
    assert git(desk.path / "lib", "status", "--porcelain") == ""


def test_a_submodule_that_is_nowhere_local_is_fetched_or_fails_with_gits_message(with_submodules, tmp_path):
    desk = with_submodules
    git(desk.path / "lib", "push", "-q", "origin", "HEAD:refs/heads/later")
    shutil.rmtree(desk.path / ".git/modules")
    with pytest.raises(GitError, match=r"could not fill the submodule lib: .*not allowed"):
        desk.card()
    git(tmp_path, "config", "--global", "protocol.file.allow", "always")
    assert contents(desk.card().path)["lib/code"] == "unpushed"
