import os
import shutil

import pytest

from orchestrator.git import process
from tests.orchestrator.git.desk import Desk, new_repository


def isolate(patch, home):
    for name in [name for name in os.environ if name.startswith("GIT_") and "_DEFAULT_" not in name]:
        patch.delenv(name)
    for name in ("EMAIL", "XDG_CONFIG_HOME", "HELIX_SERVICE_ID"):
        patch.delenv(name, raising=False)
    patch.setenv("HOME", str(home))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)


@pytest.fixture(scope="session")
def first_repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    files = {"a.txt": "a\n", "b.txt": "b\n", "src/app.py": "app\n", ".gitignore": "*.log\n"}
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder)
        return new_repository(folder / "repo", files)


@pytest.fixture
def desk(tmp_path, first_repository):
    shutil.copytree(first_repository, tmp_path / "my repo")
    return Desk(tmp_path / "my repo", tmp_path / "helix-home")


class Killed(BaseException):
    """Stands for SIGKILL: no `except` clause in the product catches it."""


class Processes:
    def __init__(self):
        self.count = 0
        self._fatal = None

    def killed_at(self, step, action):
        """Runs `action`, dying just before a git process on even steps and just after one on odd steps."""
        self.count, self._fatal = 0, step
        try:
            action()
        except Killed:
            return True
        finally:
            self._fatal = None
        return False

    def wrap(self, run):
        def counted(*arguments):
            if self._fatal == 2 * self.count:
                raise Killed
            output = run(*arguments)
            if self._fatal == 2 * self.count + 1:
                raise Killed
            self.count += 1
            return output

        return counted


@pytest.fixture
def processes(monkeypatch):
    processes = Processes()
    monkeypatch.setattr(process, "_run", processes.wrap(process._run))
    return processes
