"""An experiment's worktree, which can go back to an earlier commit of its own."""

from orchestrator.git import disk
from orchestrator.git.worktree import Worktree


class TrialTree(Worktree):
    @disk.as_git_error()
    def go_back(self, commit: str) -> str:
        """Gives the ref that keeps what stood there, if anything else did."""
        site = self.site
        if site.load() is None:
            return ""
        record = self._recovered()
        position = site.locate(record)
        tree = site.capture(record, position)
        if position.parents[0] == commit and position.is_committed(tree):
            return ""
        ref = site.keep(self.kept_prefix, position, tree)
        site.check_out(record, commit, position.branch_tip)
        return ref
