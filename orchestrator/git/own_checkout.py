"""The checkout that the user stands in, worked on as they would: with their config, hooks and terminal."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.domain.wording import some_of
from orchestrator.git.process import GitError, printable

UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
RECENT_COMMITS = 500
SHOWN_PATHS = 10
_LOG = ("log", "--no-show-signature", "--format=%at %s")
"""Tells a commit by what a rebase leaves alone."""


class OwnCheckout:
    def __init__(self, folder: Path) -> None:
        self.root = folder
        if not (root := self._ask("rev-parse", "--show-toplevel")):
            raise GitError("this folder is not in a git checkout", "go into the one that has the changes")
        self.root = Path(root)
        self._git_dir = Path(self._ask("rev-parse", "--absolute-git-dir"))
        self._receipt = self._git_dir / "helix-commit"
        if operation := self._unfinished():
            raise GitError(f"a {operation} is under way here", f"finish it, or run `git {operation} --abort`")
        if conflicted := self._paths("diff", "--diff-filter=U"):
            raise GitError(f"conflicts remain in {_listed(conflicted)}", "resolve them, then `git add` them")
        self.branch = self._ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
        if not self.branch:
            raise GitError("no branch is checked out here", "make one with `git switch -c NAME`")

    def staged(self) -> list[str]:
        return self._paths("diff", "--cached")

    def unstaged(self) -> list[str]:
        return self._paths("diff") + self._ask("ls-files", "-z", "-o", "--exclude-standard").split("\0")[:-1]

    @contextmanager
    def staging(self) -> Iterator[list[str]]:
        """What we stage is unstaged on failure. Else the next try would leave out the fix made meanwhile."""
        if staged := self.staged():
            yield staged
            return
        try:
            self._do("add", "--all")
            yield self.staged()
        except BaseException:
            self._ask("reset", "--quiet")
            raise

    def commit(self, message: str, purpose: str) -> None:
        """Leaves a receipt, by which a later try at the same `purpose` knows that this step is done."""
        self._do("commit", "--quiet", "--message", message)
        self._receipt.write_bytes(os.fsencode(f"{purpose}\n{self._ask(*_LOG, '-1')}"))

    def has_committed(self, purpose: str, *, unpushed: bool = False) -> bool:
        if not self._receipt.exists():
            return False
        recorded, _, commit = os.fsdecode(self._receipt.read_bytes()).partition("\n")
        span = ("HEAD", "--not", "--remotes") if unpushed else ("HEAD",)
        return recorded == purpose and commit in self._ask(*_LOG, f"-{RECENT_COMMITS}", *span, "--").split(
            "\n"
        )

    def finish(self) -> None:
        self._receipt.unlink(missing_ok=True)

    def head(self) -> str:
        return self._ask("log", "--no-show-signature", "--format=%h %s", "-1")

    def publish(self) -> str | None:
        """Pulls with rebase and pushes. Gives the remote, or None if there is none."""
        tracked = self._ask("config", f"branch.{self.branch}.remote")
        if tracked and tracked != ".":
            remote, upstream, push = tracked, "@{upstream}", []
        elif remote := self._default_remote():
            upstream, push = f"refs/remotes/{remote}/{self.branch}", ["--set-upstream", remote, "HEAD"]
        else:
            return None
        self._do("fetch", "--quiet", remote)
        if self._ask("rev-list", "-1", f"HEAD..{upstream}", "--"):
            self._rebase(upstream, remote)
        self._do("push", "--quiet", *push)
        return remote

    def _default_remote(self) -> str:
        remotes = self._ask("remote").split()
        if chosen := self._ask("config", "remote.pushDefault") or ("origin" if "origin" in remotes else ""):
            return chosen
        if len(remotes) > 1:
            raise GitError(
                f"{self.branch} has no upstream, and there are several remotes",
                "choose one with `git push -u REMOTE HEAD`",
            )
        return "".join(remotes)

    def _rebase(self, upstream: str, remote: str) -> None:
        # Git would put such edits back with conflict markers in them, and call that a success.
        if clashing := sorted({*self.unstaged()} & {*self._paths("diff", f"HEAD...{upstream}")}):
            raise GitError(
                f"{remote} has changes to {_listed(clashing)}, where you have uncommitted edits",
                "commit or stash those",
            )
        try:
            self._do("rebase", "--quiet", "--autostash", "--fork-point", upstream)
        except BaseException:
            conflicted = self._paths("diff", "--diff-filter=U")
            if self._unfinished():
                self._do("rebase", "--abort")
            if not conflicted:
                raise
            raise GitError(
                f"the commit conflicts with {remote} in {_listed(conflicted)}, so the rebase was undone",
                "resolve that with `git pull --rebase`",
            ) from None

    def _unfinished(self) -> str | None:
        return next((name for path, name in UNFINISHED.items() if (self._git_dir / path).exists()), None)

    def _paths(self, *diff: str) -> list[str]:
        return self._ask(*diff, "--name-only", "--no-renames", "-z").split("\0")[:-1]

    def _ask(self, *arguments: str) -> str:
        """Empty if git has no answer."""
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else ""

    def _do(self, *arguments: str) -> None:
        if code := subprocess.run(["git", *arguments], cwd=self.root, stdout=sys.stderr).returncode:
            raise GitError(f"git {arguments[0]} failed with exit status {code}")


def _listed(paths: list[str]) -> str:
    return printable(some_of(paths, SHOWN_PATHS))
