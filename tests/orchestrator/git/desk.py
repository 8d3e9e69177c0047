"""A user's repository, with the moves that they and their agents make in it."""

import os
import subprocess
from pathlib import Path

from orchestrator.git.landing import Candidate, prepare
from orchestrator.git.repository import open_repository
from orchestrator.git.worktree import Worktree

KEPT = "refs/helix/kept/card"
_SETTINGS = ("-c", "user.name=Someone", "-c", "user.email=someone@example.com", "-c", "maintenance.auto=0")


def git(folder, *arguments, check=True):
    done = subprocess.run(
        ["git", *_SETTINGS, *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert not check or done.returncode == 0, done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout).removesuffix("\n")


def write(folder, files):
    """A value of None deletes the file."""
    for name, text in files.items():
        path = Path(folder, name)
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def commit_in(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


def new_repository(folder, files, *options):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "--template=", "-b", "main", *options)
    if files:
        commit_in(folder, files)
    return folder


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if ".git" not in path.parts and path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


class Desk:
    def __init__(self, path, home):
        self.path = path
        self.home = home
        self.repository = open_repository(str(path))

    def git(self, *arguments, check=True):
        return git(self.path, *arguments, check=check)

    def commit(self, files):
        return commit_in(self.path, files)

    def worktree(self, card="card"):
        return Worktree(self.repository, self.home / "worktrees" / card)

    def card(self, files=None, card="card"):
        tree = self.worktree(card)
        tree.open("main", f"feature/{card}")
        tree.mark_set_up(ran=False)
        write(tree.path, files or {})
        return tree

    def candidate(self, files, card="card", message="Do the work"):
        work = self.card(files, card).commit(message, "main")
        candidate = prepare(self.repository, "main", work.commit, work.base_commit, message, card)
        assert isinstance(candidate, Candidate)
        return candidate

    def touched(self, work):
        return set(
            self.git("diff", "--name-only", "--no-renames", "-z", work.base_commit, work.commit).split("\0")[
                :-1
            ]
        )

    def show(self, commit, name):
        return self.git("show", f"{commit}:{name}")

    def assert_no_card_remains(self):
        assert self.git("branch", "--list", "feature/*") == ""
        assert str(self.home) not in self.git("worktree", "list")
        assert not list(self.home.glob("worktrees/*"))
        assert not list(self.repository.common_dir.glob("helix/*"))
        self.git("fsck", "--no-dangling")
