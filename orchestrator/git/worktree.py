"""A card's worktree, from its first checkout to its removal.

One thread at a time works on a card. Only `snapshot` may be called beside that thread or the agent.
"""

import shutil
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from orchestrator.git import disk, submodules
from orchestrator.git.capture import Position, capture, fork_point
from orchestrator.git.commits import make_commit
from orchestrator.git.index import Index
from orchestrator.git.merging import has_markers, marked_in, merge
from orchestrator.git.process import GitError, printable
from orchestrator.git.record import BeforeSetup, Record
from orchestrator.git.refs import kept_prefix
from orchestrator.git.repository import Repository, branch_ref
from orchestrator.git.scratch import own_folder
from orchestrator.git.setup_traces import trace_setup, written_since_setup
from orchestrator.git.site import Site


class Opened(msgspec.Struct, frozen=True):
    branch: str
    fresh: bool
    """Whether set-up must run."""
    has_work: bool = False


class Work(msgspec.Struct, frozen=True):
    commit: str
    base_commit: str
    changed: bool
    unresolved: tuple[str, ...]


class LeftOut(msgspec.Struct, frozen=True):
    ref: str
    paths: tuple[str, ...]


class Worktree:
    def __init__(self, repository: Repository, path: Path, card_id: str = "") -> None:
        self.repository = repository
        self.path = own_folder(repository, path)
        self.card_id = card_id or self.path.name
        self.kept_prefix = kept_prefix(self.card_id)

    @cached_property
    def site(self) -> Site:
        return Site(self.repository, self.path, self.card_id)

    @property
    def git_dir(self) -> Path:
        return self.site.registration.git_dir

    @disk.as_git_error()
    def open(self, base: str, branch: str, start: str | None = None, cut_from: str | None = None) -> Opened:
        """Makes the worktree, or mends it. One that holds no work follows the base branch.

        `start` is the card's last known work, and `cut_from` the commit that it was built on.
        """
        site = self.site
        record = site.load()
        if record is None:
            site.keep_unknown_files(self.kept_prefix)
        elif record.removing:
            site.demolish(record)
        if record is None or record.removing:
            return Opened(site.create(base, branch, start, cut_from).branch, fresh=True)
        record.base = base
        site.recover(record, start)
        if record.before_setup is not None:
            self._end_setup(record, completed=False)
        position = site.locate(record)
        if position.base_tip is None:
            raise self.repository.missing(base)
        tree = site.capture(record, position)
        edited = not position.is_committed(tree)
        has_work = edited or self._has_commits(record, position)
        if edited:
            site.registration.repair(branch_ref(record.branch), site.index.file)
        elif position.parents[0] != position.base_tip and not has_work:
            record.origin = position.base_tip
            site.check_out(record, position.base_tip, position.branch_tip)
        else:
            site.move_branch(record, position.parents[0], position.branch_tip)
        return Opened(record.branch, fresh=not record.set_up, has_work=has_work)

    @disk.as_git_error()
    def before_setup(self) -> None:
        site, record = self.site, self._recovered()
        # After a set-up that was cut short, the earlier picture is the one without its leftovers.
        if record.before_setup is None:
            tree = site.capture(record, site.locate(record))
            record.before_setup = BeforeSetup(tree, site.index.untracked())
            site.save(record)

    @disk.as_git_error()
    def mark_set_up(self, ran: bool = True, *, goes_on: bool = False) -> None:
        """`goes_on` says that set-up may write more, beside the agent."""
        record = self._recovered()
        if ran and record.before_setup is not None:
            self._end_setup(record, completed=True, goes_on=goes_on)
        elif not record.set_up or record.before_setup is not None:
            record.set_up, record.before_setup = True, None
            self.site.save(record)

    @disk.as_git_error()
    def commit(self, message: str, base: str) -> Work:
        record = self._recovered(base)
        position, tree, commit = self._commit(record, message)
        # From here on the edits are the agent's, even if set-up was never marked as ended.
        if record.unmarked_conflicts or record.before_setup is not None:
            record.unmarked_conflicts, record.before_setup = (), None
            self.site.save(record)
        parent = position.parents[0]
        fork = fork_point(self.repository, record, position, parent if len(position.parents) == 1 else commit)
        fork_tree = position.tree if fork == parent else self.repository.tree_of(fork)
        return Work(commit, fork, tree != fork_tree, tuple(map(printable, self._still_marked(record))))

    @disk.as_git_error()
    def merge_base_in(self, base: str) -> tuple[str, ...]:
        """The merge is committed at once, markers and all, so there is no half-done state to lose."""
        repository, site, record = self.repository, self.site, self._recovered(base)
        position, _, commit = self._commit(record, f"Save edits before merging {base}")
        base_tip = position.base_tip
        if base_tip is None:
            raise repository.missing(base)
        fork = fork_point(repository, record, position, commit)
        if fork != base_tip:
            merged = merge(repository, commit, base_tip, fork)
            marked = marked_in(repository, merged)
            unmarked = set(merged.conflicts).difference(marked)
            record.marked_conflicts = tuple(sorted({*self._still_marked(record), *marked}))
            record.unmarked_conflicts = tuple(sorted({*record.unmarked_conflicts, *unmarked}))
            record.origin = base_tip
            # Commits that the base has dropped leave the card's history too.
            parents = (commit, base_tip) if repository.is_ancestor(fork, base_tip) else (base_tip,)
            result = make_commit(repository, merged.tree, parents, f"Merge {base}\n")
            site.check_out(record, result, commit)
        return tuple(map(printable, sorted({*self._still_marked(record), *record.unmarked_conflicts})))

    @disk.as_git_error()
    def set_aside(self, ref_prefix: str, base: str, start: str = "") -> str | None:
        """What it has from the branch `start` stays."""
        site, record = self.site, self._recovered(base)
        if self._is_plainly_untouched(record):
            return None
        position = site.locate(record)
        tree = site.capture(record, position)
        floor = record.origin
        if start and (tip := self.repository.resolve(branch_ref(start))[0]):
            shared = self.repository.merge_base(tip, position.parents[0])
            floor = shared if shared and not self.repository.is_ancestor(shared, floor) else floor
        if position.is_committed(tree) and not self._has_commits(record, position, floor if start else None):
            site.move_branch(record, position.parents[0], position.branch_tip)
            return None
        ref = site.keep(ref_prefix, position, tree)
        record.marked_conflicts = record.unmarked_conflicts = ()
        site.check_out(record, floor, position.branch_tip)
        return ref

    @disk.as_git_error()
    def keep_left_out(self, ref_prefix: str) -> LeftOut | None:
        """Keeps what was written, after set-up, to paths that no commit takes because they are set-up's."""
        record = self.site.load()
        return self._keep_left_out(record, ref_prefix) if record else None

    @disk.as_git_error()
    def remove(self, ref_prefix: str, landed: str | None) -> str | None:
        site = self.site
        record = site.load()
        if record is None:
            return site.keep_unknown_files(ref_prefix)
        if not record.removing:
            position = site.locate(record)
            tree = position.tree
            if site.holds_work(record):
                disk.unlock(self.path)
                if left_out := self._keep_left_out(record, ref_prefix):
                    record.kept = left_out.ref
                edited = submodules.edited(self.path, site.private_dir)
                tree = capture(self.repository, site.index, record, position, flatten=edited)
            if not position.is_committed(tree) or self._has_commits(record, position, landed):
                record.kept = site.keep(ref_prefix, position, tree)
            record.removing = True
            site.save(record)
        site.demolish(record)
        return record.kept

    @disk.as_git_error()
    def snapshot(self) -> str | None:
        """A commit of the files as they stand, on no branch. None if the card has no worktree."""
        site = self.site
        record = site.load()
        if record is None or record.removing:
            return None
        position = site.locate(record)
        tree = position.tree
        if site.holds_work(record):
            # A running agent may replace a file between git's listing it and reading it.
            try:
                tree = self._capture_aside(record, position)
            except GitError:
                tree = self._capture_aside(record, position)
        return position.commit(self.repository, tree, "Snapshot of unfinished work")

    def _recovered(self, base: str | None = None) -> Record:
        record = self.site.load()
        if record is None or record.removing:
            raise GitError(f"there is no worktree at {self.path}", "start the card again to make one")
        record.base = base or record.base
        self.site.recover(record)
        return record

    def _commit(self, record: Record, message: str) -> tuple[Position, str, str]:
        position = self.site.locate(record)
        tree = self.site.capture(record, position)
        commit = position.commit(self.repository, tree, message)
        self.site.move_branch(record, commit, position.branch_tip)
        return position, tree, commit

    def _end_setup(self, record: Record, *, completed: bool, goes_on: bool = False) -> None:
        if record.before_setup is not None:
            record.traces = trace_setup(
                self.repository, self.site.index, record.before_setup, record.traces, goes_on
            )
        record.set_up, record.before_setup = completed, None
        self.site.save(record)

    def _keep_left_out(self, record: Record, ref_prefix: str) -> LeftOut | None:
        site = self.site
        if not record.traces.made or record.before_setup is not None or not site.holds_work(record):
            return None
        site.index.load(site.locate(record).tree)
        paths = written_since_setup(site.index, record.traces)
        if not paths:
            return None
        return LeftOut(site.keep_files(ref_prefix, paths), tuple(map(printable, paths)))

    def _has_commits(self, record: Record, position: Position, landed: str | None = None) -> bool:
        commit = position.parents[0]
        if commit in (record.origin, landed):
            return False
        safe = [position.base_tip, *(self.repository.resolve(f"{landed}^{{commit}}") if landed else ())]
        return not any(self.repository.is_ancestor(commit, other) for other in safe if other)

    def _is_plainly_untouched(self, record: Record) -> bool:
        site = self.site
        site.registration.repair(branch_ref(record.branch), site.index.file)
        news = {
            field
            for field in site.index.status(site.registration.git_dir)
            if not (field.startswith("? ") and record.traces.owns(field[2:]))
        }
        return news == {f"# branch.oid {record.origin}", f"# branch.head {record.branch}"}

    def _still_marked(self, record: Record) -> list[str]:
        return [path for path in record.marked_conflicts if has_markers(disk.read(self.path / path))]

    def _capture_aside(self, record: Record, position: Position) -> str:
        with tempfile.TemporaryDirectory(prefix="helix-snapshot-") as folder:
            index = Index(self.repository, self.path, Path(folder, "index"))
            with suppress(FileNotFoundError):
                shutil.copy2(self.site.index.file, index.file)
            return capture(self.repository, index, record, position)
