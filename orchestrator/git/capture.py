"""Reads a card's work out of its folder, whatever the agent did with git there."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestrator.git.commits import clean_message, make_commit
from orchestrator.git.index import Index
from orchestrator.git.process import GitError
from orchestrator.git.record import Record
from orchestrator.git.refs import KEPT
from orchestrator.git.registration import Registration
from orchestrator.git.repository import OBJECT_ID, Repository, branch_ref


@dataclass(frozen=True)
class Position:
    """Where a card's history stands."""

    branch_tip: str | None
    base_tip: str | None
    parents: tuple[str, ...]
    """What a commit of the files must descend from, so that none of the agent's commits is dropped."""
    tree: str
    """That of the first parent."""

    def is_committed(self, tree: str) -> bool:
        return len(self.parents) == 1 and tree == self.tree

    def commit(self, repository: Repository, tree: str, message: str) -> str:
        if self.is_committed(tree):
            return self.parents[0]
        return make_commit(repository, tree, self.parents, clean_message(message))


def locate(repository: Repository, registration: Registration, record: Record) -> Position:
    # Another branch that HEAD is on is no parent. It may have moved since the files were checked out,
    # and they would then undo its new commits. Its own commits are safe where they are.
    head = registration.head() or ""
    strays = [*([head] if OBJECT_ID.fullmatch(head) else []), *registration.merge_heads()]
    ref = branch_ref(record.branch)
    tip, tree, base_tip, *found = repository.resolve(
        ref, f"{ref}^{{tree}}", branch_ref(record.base), *(f"{stray}^{{commit}}" for stray in strays)
    )
    parents = [*filter(None, found), tip or record.origin]
    if len(parents) > 1:
        independent = repository.git("merge-base", "--independent", *parents).text.split()
        parents = [parent for parent in dict.fromkeys(parents) if parent in independent]
    if tree is None or parents[0] != tip:
        tree = repository.tree_of(parents[0])
    return Position(tip, base_tip, tuple(parents), tree)


def fork_point(repository: Repository, record: Record, position: Position, commit: str) -> str:
    """The commit after which everything in `commit` is the card's own."""
    if position.base_tip is None:
        raise repository.missing(record.base)
    fork = repository.merge_base(position.base_tip, commit)
    # The user may have dropped or amended commits that the card was cut from.
    rewritten = fork is None or not repository.is_ancestor(record.origin, fork)
    if rewritten and repository.is_ancestor(record.origin, commit):
        return record.origin
    if fork is None:
        raise GitError(
            f"{record.branch} has no history in common with {record.base}",
            f"move the card to the backlog to begin it again; its work is kept under {KEPT}/",
        )
    return fork


def capture(
    repository: Repository, index: Index, record: Record, position: Position, flatten: Collection[str] = ()
) -> str:
    """The tree of the files as they stand, less what set-up wrote."""
    parent = position.parents[0]
    index.load(parent)
    if parent != record.origin:
        # The agent's own `git add -A` takes in set-up's files, and a nested repository as a bare link.
        fork = position.base_tip and repository.merge_base(position.base_tip, parent)
        index.put(
            {
                change.path: index.absent_entry
                for change in repository.changes(fork or record.origin, parent)
                if change.added
                and (record.traces.owns(change.path) or index.is_nested(change.path, change.new))
            }
        )
    index.take_in_files(record.traces, flatten)
    index.leave_out_changes(record.traces)
    return index.write_tree()
