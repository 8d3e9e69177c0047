import os
import subprocess

import pytest

from orchestrator.forges.finding import forge_for
from tests.fake_github import running_github
from tests.gitea_server import running_gitea


class Clone:
    def __init__(self, folder, url, forge):
        self.folder, self.forge = folder, forge
        self.environment = {
            "PATH": os.environ["PATH"],
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git("clone", url, ".")

    def git(self, *arguments):
        identity = ["-c", "user.name=writer", "-c", "user.email=writer@example.com"]
        environment = self.environment | self.forge.git_environment()
        done = subprocess.run(
            ["git", *identity, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push(self, branch, text="one\ntwo\n"):
        if self.git("branch", "--list", branch):
            self.git("switch", branch)
        else:
            self.git("switch", "--create", branch, "main")
        (self.folder / "work.txt").write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", f"Work on {branch}")
        self.git("push", "origin", branch)
        return self.git("rev-parse", "HEAD")

    def base_tip(self):
        self.git("fetch")
        return self.git("rev-parse", "origin/main")


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def github():
    with running_github() as server:
        yield server


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.outside)])
def remote(request):
    return request.getfixturevalue(request.param).repository()


@pytest.fixture
def forge(remote):
    return forge_for(remote.url, environment=remote.environment)


@pytest.fixture
def clone(tmp_path, remote, forge):
    return Clone(tmp_path, remote.url, forge)


@pytest.fixture
def pull(clone, forge):
    clone.push("helix/card")
    return forge.open_pull("helix/card", "main", "Do the work", "The spec")
