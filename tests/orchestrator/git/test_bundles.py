import pytest

from orchestrator.git.bundles import read_bundle, write_bundle
from orchestrator.git.process import GitError
from tests.orchestrator.git.desk import Desk, new_repository


@pytest.mark.parametrize("base", [None, "main"])
def test_unfinished_work_carries_on_in_a_colleagues_clone(desk, tmp_path, base):
    desk.git("clone", "-q", ".", tmp_path / "clone")
    colleague = Desk(tmp_path / "clone", tmp_path / "their-home")
    refs = {"refs/heads/main": desk.card({"new": "x"}).snapshot(), "idle": desk.repository.tip("main")}
    assert write_bundle(desk.repository, refs, tmp_path / "work.bundle", base)
    assert read_bundle(colleague.repository, tmp_path / "work.bundle") == refs
    assert colleague.repository.tip("main") == refs["idle"]
    colleague.git("gc", "-q", "--prune=now")
    tree = colleague.worktree()
    tree.open("main", "feature/card", refs["refs/heads/main"])
    assert colleague.touched(tree.commit("Work", "main")) == {"new"}


def test_nothing_to_carry_writes_no_file(desk, tmp_path):
    assert not write_bundle(desk.repository, {}, tmp_path / "work.bundle")
    assert not write_bundle(desk.repository, {"gone": "f" * 40}, tmp_path / "work.bundle")
    assert not (tmp_path / "work.bundle").exists()


def test_a_repository_without_the_base_is_told_to_fetch_it(desk, tmp_path):
    write_bundle(
        desk.repository, {"card": desk.card({"new": "x"}).snapshot()}, tmp_path / "work.bundle", "main"
    )
    stranger = Desk(new_repository(tmp_path / "stranger", {"other": "x"}), tmp_path / "their-home")
    with pytest.raises(GitError, match="prerequisite") as raised:
        read_bundle(stranger.repository, tmp_path / "work.bundle")
    assert "fetch" in raised.value.hint
