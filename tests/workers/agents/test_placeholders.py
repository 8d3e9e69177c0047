from workers.agents.placeholders import tidy_worktree


def make(path, text="", mode=0o444):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def test_placeholders_go_and_real_files_stay(tmp_path):
    for placeholder in (".bashrc", ".idea", ".claude/hooks"):
        make(tmp_path / placeholder)
    make(tmp_path / ".mcp.json", text="{}")
    make(tmp_path / ".gitmodules", mode=0o644)
    make(tmp_path / "empty")
    tidy_worktree(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {".mcp.json", ".gitmodules", "empty"}


def test_a_link_out_of_the_worktree_is_not_followed(tmp_path):
    make(tmp_path / "elsewhere/hooks")
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/.claude").symlink_to(tmp_path / "elsewhere")
    tidy_worktree(tmp_path / "tree")
    assert (tmp_path / "elsewhere/hooks").exists()
