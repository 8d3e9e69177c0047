"""The commits of a card's branch on a remote.

That branch has a history of its own: one commit for the card, then one for each update. So an agent's
unfinished commits are never published, and nothing is ever rewritten.
"""

from msgspec.structs import replace

from events.pulls import PullRequest
from events.values import Part
from orchestrator.git import disk
from orchestrator.git.commits import clean_message, make_commit, wants_signature
from orchestrator.git.landing import AlreadyThere, Candidate, Conflict
from orchestrator.git.merging import Merge, marked_in, merge
from orchestrator.git.process import printable
from orchestrator.git.repository import Repository
from orchestrator.git.worktree import Worktree

MOST_PATHS = 100
MOST_COMMITS = 100


def prepare(
    repository: Repository, tip: str, work: Part, pull: PullRequest, head: str | None, message: str, card: str
) -> Candidate | Conflict | AlreadyThere:
    """The next head of the branch: the work, with all that is on the branch (`head`) and on the base."""
    commit = work.commit
    if head and (other := _as_kin(repository, commit, head, pull)):
        merged = merge(repository, commit, other, other)
        if not merged.clean:
            return _conflict(merged)
        commit = make_commit(repository, merged.tree, (commit, other), f"Merge {pull.branch}\n")
    merged = merge(repository, commit, tip, work.parent)
    if not merged.clean:
        return _conflict(merged)
    if merged.tree == repository.tree_of(tip):
        return AlreadyThere(tip)
    parents: tuple[str, ...] = (tip,)
    if head:
        parents = (head,) if repository.is_ancestor(tip, head) else (head, tip)
        if parents == (head,) and merged.tree == repository.tree_of(head):
            return Candidate(head, tip)
    text = clean_message(message, card)
    return Candidate(
        make_commit(repository, merged.tree, parents, text, sign=wants_signature(repository)), tip
    )


def conflict_with(repository: Repository, head: str, tip: str) -> Conflict | None:
    merged = merge(repository, head, tip, tip)
    return None if merged.clean else _conflict(merged)


def merged_as(repository: Repository, head: str, tip: str) -> str | None:
    """The first commit of the base to have all of `head`'s changes, whether merged, squashed or rebased."""
    if repository.is_ancestor(head, tip):
        return head
    fork = repository.merge_base(head, tip)
    paths = [change.path for change in repository.changes(fork, head)] if fork and fork != tip else []
    if not paths:
        return None
    touching = repository.git(
        "rev-list", "--first-parent", "--reverse", f"{head}..{tip}", "--", *paths[:MOST_PATHS]
    ).text.split()
    for commit in dict.fromkeys([*touching[:MOST_COMMITS], tip]):
        merged = merge(repository, head, commit, commit)
        if merged.clean and merged.tree == repository.tree_of(commit):
            return commit
    return None


@disk.as_git_error()
def bring_in(tree: Worktree, base: str, head: str, pull: PullRequest) -> None:
    """Merges what others have pushed into a worktree. As with the base, markers are committed."""
    repository, site = tree.repository, tree.site
    record = site.load()
    if record is None or record.removing:
        return
    commit = tree.commit(f"Save edits before merging {pull.branch}", base).commit
    if not (other := _as_kin(repository, commit, head, pull)):
        return
    merged = merge(repository, commit, other, other)
    if merged.clean and merged.tree == repository.tree_of(commit) and head == pull.pushed:
        return
    record = site.load()
    assert record
    marked = marked_in(repository, merged)
    record = replace(
        record,
        marked_conflicts=tuple(sorted({*record.marked_conflicts, *marked})),
        unmarked_conflicts=tuple(sorted({*record.unmarked_conflicts, *(set(merged.conflicts) - marked)})),
    )
    result = make_commit(repository, merged.tree, (commit, other), f"Merge {pull.branch}\n")
    site.check_out(record, result, commit)


def _as_kin(repository: Repository, commit: str, head: str, pull: PullRequest) -> str | None:
    """`head`, as a descendant of the work that it was made from. None if `commit` has it already."""
    if repository.is_ancestor(head, commit):
        return None
    if not pull.work or None in repository.resolve(pull.work, pull.pushed):
        return head
    if repository.is_ancestor(pull.pushed, commit):
        return head
    return make_commit(repository, repository.tree_of(head), (head, pull.work), f"{pull.branch} as pushed\n")


def _conflict(merged: Merge) -> Conflict:
    return Conflict(tuple(map(printable, merged.conflicts)), merged.detail)
