import sys

from orchestrator.home import Home
from orchestrator.settings import Settings
from workers.jobs.confinement import database_files
from workers.processes.environment import child_environment, without_model_credentials


def test_a_child_gets_the_users_variables_and_none_of_ours():
    kept = {"HELIX_SERVICE_ID": "s", "MY_TOKEN": "t", "GIT_AUTHOR_NAME": "A", "ANTHROPIC_API_KEY": "k"}
    ours = ["HELIX_DATABASE_URL", "HELIX_REDIS_URL", "HELIX_API_KEY", "HELIX_URL", "HELIX_HOME", "PYTHONPATH"]
    source = kept | dict.fromkeys([*ours, "GH_TOKEN", "GITEA_TOKEN", "GIT_DIR", "HELIX_RUN_ID"], "x")
    assert child_environment("run_1", source) == kept | {"HELIX_RUN_ID": "run_1"}


def test_a_login_to_postgresql_is_withheld_only_when_the_log_is_there(monkeypatch, tmp_path):
    source = {"PGPASSWORD": "p", "PGPASSFILE": str(tmp_path / "named"), "HOME": str(tmp_path)}
    url = f"postgresql:///helix?sslkey={tmp_path}/key"
    assert set(child_environment("r", source)) > set(source)
    assert set(child_environment("r", source | {"HELIX_DATABASE_URL": url})) == {"HOME", "HELIX_RUN_ID"}

    monkeypatch.setattr("os.environ", source)
    files = [tmp_path / name for name in (".pgpass", "named", "key")]
    for file in files:
        file.touch()
    home = Home(tmp_path / "home")
    assert database_files(home, Settings(database_url=url)) == files
    assert {file.parent for file in database_files(home, Settings())} == {home.root}


def test_only_our_own_virtual_environment_is_left(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    ours = child_environment("r", {"VIRTUAL_ENV": str(tmp_path), "PATH": f"{tmp_path}/bin/:/usr/bin"})
    assert ours == {"PATH": "/usr/bin", "HELIX_RUN_ID": "r"}
    theirs = {"VIRTUAL_ENV": "/theirs", "PATH": "/theirs/bin:/usr/bin", "HELIX_RUN_ID": "r"}
    assert child_environment("r", theirs) == theirs


def test_model_credentials_include_the_key_of_a_custom_codex_provider(tmp_path):
    (tmp_path / "config.toml").write_text('[model_providers.own]\nenv_key = "OWN_KEY"\n')
    kept = {"CODEX_HOME": str(tmp_path), "NPM_TOKEN": "n"}
    keys = dict.fromkeys(["OWN_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"], "k")
    assert without_model_credentials(kept | keys) == kept
