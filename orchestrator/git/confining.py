"""Keeps a card's work to one folder."""

import tempfile

from orchestrator.git import refs
from orchestrator.git.process import Git, nul_joined, printable
from orchestrator.git.worktree import LeftOut, Work, Worktree


def undo_outside(tree: Worktree, work: Work, folder: str, ref_prefix: str) -> LeftOut | None:
    """Restores the files that `work` changed elsewhere, and keeps it under a ref. Commit again afterwards."""
    repository = tree.repository
    changes = repository.changes(work.base_commit, work.commit)
    strays = [change.path for change in changes if not change.path.startswith(folder)]
    if not strays:
        return None
    ref = f"{ref_prefix}/{work.commit[:12]}"
    refs.set_ref(repository, ref, work.commit)
    with tempfile.TemporaryDirectory(prefix="helix-index-") as scratch:
        options = (f"--git-dir={repository.git_dir}", f"--work-tree={tree.path}")
        git = Git(tree.path, options, {"GIT_INDEX_FILE": f"{scratch}/index"})
        whole = ("core.sparseCheckout=false", "core.splitIndex=false")
        git("read-tree", work.commit, settings=whole)
        git(
            *("restore", f"--source={work.base_commit}", "--pathspec-from-file=-", "--pathspec-file-nul"),
            feed=nul_joined(strays),
            settings=whole,
        )
    return LeftOut(ref, tuple(map(printable, strays)))
