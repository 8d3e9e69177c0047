"""The parts of one card's worktree (folder, branch, index, record), and the steps that keep them in line.

Each step writes its intent to the record first, so that the next call can finish it after a crash.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from orchestrator.git import disk, refs, submodules
from orchestrator.git.capture import Position, capture, locate
from orchestrator.git.checkouts import checkouts_of
from orchestrator.git.commits import make_commit
from orchestrator.git.index import Index
from orchestrator.git.process import GitError
from orchestrator.git.record import Record, SetupTraces, load_record, save_record
from orchestrator.git.registration import Registration, key_for_path, private_dir
from orchestrator.git.repository import Repository, branch_ref
from orchestrator.git.spares import just_filled, spares

KEPT_MESSAGE = "Keep work that did not land"


class Site:
    def __init__(self, repository: Repository, path: Path, card_id: str) -> None:
        self.repository = repository
        self.path = path
        self.registration = Registration(repository, path, _key(repository, path, card_id))
        self.private_dir = self.registration.private_dir
        self.index = Index(repository, path, self.private_dir / "index")
        self._trash = path.with_name(f".{path.name}.removed")

    def load(self) -> Record | None:
        return load_record(self.private_dir)

    def save(self, record: Record) -> None:
        record.path = str(self.path)
        save_record(self.private_dir, record)

    def has_files(self) -> bool:
        return disk.is_folder(self.path) and bool(os.listdir(self.path))

    def holds_work(self, record: Record) -> bool:
        return record.checking_out is None and not record.removing and self.has_files()

    def locate(self, record: Record) -> Position:
        return locate(self.repository, self.registration, record)

    def capture(self, record: Record, position: Position) -> str:
        return capture(self.repository, self.index, record, position)

    def create(self, base: str, wish: str, start: str | None, cut_from: str | None) -> Record:
        repository = self.repository
        if start is not None:
            (start,) = repository.resolve(f"{start}^{{commit}}")
        # Held until the branch exists, so that two cards cannot choose one name.
        with repository.locks.worktrees:
            branches = refs.branches(repository)
            if base not in branches:
                raise repository.missing(base)
            origin = commit = branches[base]
            if start is not None and (fork := repository.merge_base(origin, start)) != start:
                origin, commit = cut_from or fork or origin, start
            record = Record(
                str(self.path), refs.free_branch(wish, branches), base, origin, checking_out=commit
            )
            self.save(record)
            try:
                refs.set_ref(repository, branch_ref(record.branch), commit, repository.absent_id)
            except GitError:
                disk.erase(self.private_dir)
                raise
        self._finish_check_out(record, commit, commit)
        return record

    def recover(self, record: Record, start: str | None = None) -> None:
        """Finishes an interrupted checkout, or brings back a folder that was deleted."""
        if self.holds_work(record):
            if record.path != str(self.path):
                self.save(record)
            return
        position = self.locate(record)
        commit = record.checking_out
        if commit is None and position.branch_tip is None and start is not None:
            (commit,) = self.repository.resolve(f"{start}^{{commit}}")
        commit = commit or position.commit(self.repository, position.tree, KEPT_MESSAGE)
        if _was_taken(record, position.branch_tip) or checkouts_of(self.repository, record.branch):
            record.branch = refs.free_branch(record.branch, refs.branches(self.repository))
            self.check_out(record, commit, None)
        else:
            self.check_out(record, commit, position.branch_tip)

    def check_out(self, record: Record, commit: str, branch_tip: str | None) -> None:
        """Overwrites the files, so any work among them must be in a commit by now."""
        self._refuse_if_borrowed(record)
        record.checking_out, record.checking_out_from = commit, branch_tip
        record.set_up, record.before_setup = False, None
        record.traces = replace(record.traces, changed={}) if self.has_files() else SetupTraces()
        self.save(record)
        self._finish_check_out(record, commit, branch_tip)

    def move_branch(self, record: Record, commit: str, branch_tip: str | None) -> None:
        """The index must hold that commit's tree."""
        ref = branch_ref(record.branch)
        if commit != branch_tip:
            self._refuse_if_borrowed(record)
            refs.set_ref(self.repository, ref, commit, branch_tip or self.repository.absent_id)
        self.registration.reset(ref, self.index.file)

    def keep(self, ref_prefix: str, position: Position, tree: str) -> str:
        # Named by content, so that doing it again after a crash makes no second ref.
        name = hashlib.sha256(" ".join((tree, *position.parents)).encode()).hexdigest()[:12]
        ref = f"{ref_prefix.rstrip('/')}/{name}"
        refs.set_ref(self.repository, ref, position.commit(self.repository, tree, KEPT_MESSAGE))
        return ref

    def keep_unknown_files(self, ref_prefix: str) -> str | None:
        """For a folder that has no record, and so no known history: keeps its files, then removes it."""
        ref = None
        if self.has_files():
            disk.unlock(self.path)
            self.index.load(self.repository.git("mktree").text)
            self.index.take_in_files(SetupTraces())
            ref = self._keep_index(ref_prefix, self.index)
        self.demolish(None)
        return ref

    def keep_files(self, ref_prefix: str, paths: Sequence[str]) -> str:
        """As a commit of those files alone."""
        index = Index(self.repository, self.path, self.private_dir / "kept-index")
        index.load(self.repository.git("mktree").text)
        index.update(paths)
        return self._keep_index(ref_prefix, index)

    def demolish(self, record: Record | None) -> None:
        disk.erase(self._trash)
        # Renamed first: a half-deleted folder would pass for an agent's deletions.
        if os.path.lexists(self.path):
            self.path.rename(self._trash)
        self.registration.remove()
        if record is not None and record.filled:
            spares.give(self.repository, self._trash, self.index.file, record.filled)
        if record is not None and not checkouts_of(self.repository, record.branch):
            ref = branch_ref(record.branch)
            (tip,) = self.repository.resolve(ref)
            if tip is not None and not _was_taken(record, tip):
                refs.delete_ref(self.repository, ref, tip)
        disk.erase(self._trash)
        disk.erase(self.private_dir)

    def _keep_index(self, ref_prefix: str, index: Index) -> str:
        tree = index.write_tree()
        ref = f"{ref_prefix.rstrip('/')}/{tree[:12]}"
        refs.set_ref(self.repository, ref, make_commit(self.repository, tree, (), KEPT_MESSAGE))
        return ref

    def _finish_check_out(self, record: Record, commit: str, branch_tip: str | None) -> None:
        if record.filled or not self._fill_from_a_spare(commit):
            if not disk.is_folder(self.path):
                disk.erase(self.path)
                self.path.mkdir(parents=True)
            self.index.check_out(commit)
        self.move_branch(record, commit, branch_tip)
        submodules.fill(self.repository, self.path, commit, self.private_dir)
        record.checking_out = None
        record.filled = record.filled or just_filled(self.path, commit)
        self.save(record)

    def _fill_from_a_spare(self, commit: str) -> bool:
        # A first checkout that was cut short may have left another commit's files, and no index of them.
        disk.erase(self.path)
        disk.erase(self.index.file)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return spares.take(self.repository, self.path, self.index, commit)

    def _refuse_if_borrowed(self, record: Record) -> None:
        for checkout in checkouts_of(self.repository, record.branch):
            raise GitError(
                f"the card's branch {record.branch} is checked out in {checkout.place}",
                "run `git switch --detach` there, so that the branch can move",
            )


def _was_taken(record: Record, branch_tip: str | None) -> bool:
    """Whether someone else made or moved the branch while a checkout stood interrupted."""
    expected = (None, record.checking_out, record.checking_out_from)
    return record.checking_out is not None and branch_tip not in expected


def apart_key(path: Path, card_id: str) -> str:
    """Once a private folder has this name, the worktree at this path keeps to it."""
    return f"{card_id}-{key_for_path(path)}"


def _key(repository: Repository, path: Path, card_id: str) -> str:
    """The card's id, unless another home, such as the one this was imported from, has the card too."""
    special = apart_key(path, card_id)
    if private_dir(repository, special).exists():
        return special
    record = load_record(private_dir(repository, card_id))
    elsewhere = record is not None and record.path != str(path) and Path(record.path).parent.exists()
    return special if elsewhere else card_id
