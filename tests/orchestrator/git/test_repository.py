import pytest

from orchestrator.git.process import Git, GitError
from orchestrator.git.repository import git_version, open_repository, toplevel
from tests.orchestrator.git.desk import new_repository


def test_a_path_that_is_not_a_repositorys_root_is_refused_with_the_reason(desk, tmp_path):
    (tmp_path / "plain").mkdir()
    for path, reason in [
        (tmp_path / "nothing", "is not a folder"),
        (tmp_path / "plain", "is not a git repository"),
        (desk.path / "src", "is a subfolder of"),
        (desk.path / ".git", "is a subfolder of"),
    ]:
        with pytest.raises(GitError, match=reason):
            open_repository(str(path))


def test_a_missing_branch_is_told_apart_from_an_empty_repository(desk, tmp_path):
    empty = open_repository(str(new_repository(tmp_path / "empty", {})))
    assert empty.current_branch() == "main"
    with pytest.raises(GitError, match="no commit yet"):
        empty.tip("main")
    with pytest.raises(GitError, match="no branch named trunk") as raised:
        desk.repository.tip("trunk")
    assert "main" in raised.value.hint
    with pytest.raises(GitError, match="not a valid name"):
        desk.repository.tip("main~1")


def test_history_is_read_without_the_users_diff_tools(desk):
    first = desk.repository.tip("main")
    desk.git("branch", "old")
    desk.git("config", "diff.external", "false")
    second = desk.commit({"a.txt": "changed\n"})
    assert b"+changed" in desk.repository.diff(first, second)
    assert b"1 file changed" in desk.repository.diff(first, second, stat=True)
    assert desk.repository.contains("main", first)
    assert not desk.repository.contains("old", second)
    assert not desk.repository.contains("main", "f" * 40)
    desk.git("switch", "-q", "--detach")
    assert desk.repository.current_branch() is None


def test_toplevel_leads_to_the_main_checkout(desk, tmp_path):
    assert toplevel(desk.path / "src") == desk.path
    assert toplevel(desk.card().path / "src") == desk.path
    assert toplevel(tmp_path) is None
    assert git_version() >= (2, 38)


def test_git_gets_the_services_mark_and_none_of_the_callers_redirections(desk, monkeypatch):
    monkeypatch.setenv("HELIX_SERVICE_ID", "svc")
    monkeypatch.setenv("GIT_INDEX_FILE", "/nowhere")
    lines = Git(desk.path)("environment", settings=["alias.environment=!env"]).text.split("\n")
    assert {"HELIX_GIT=svc", "LC_ALL=C"} <= set(lines)
    assert not [line for line in lines if line.startswith(("HELIX_SERVICE_ID=", "GIT_INDEX_FILE="))]


def test_a_git_that_hangs_is_stopped(desk):
    with pytest.raises(GitError, match="was stopped after"):
        Git(desk.path)("hang", settings=["alias.hang=!sleep 600"], seconds=0.05)


def test_a_daemon_that_git_leaves_behind_is_not_waited_for(desk, tmp_path):
    release = tmp_path / "release"
    daemon = (
        f"alias.spawn=!(for i in $(seq 4000); do [ -e '{release}' ] && break; sleep 0.05; done &) ; echo up"
    )
    try:
        assert Git(desk.path)("spawn", settings=[daemon]).text == "up"
    finally:
        release.touch()
