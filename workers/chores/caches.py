"""Empties a project's package caches once they are large or long unused. Set-up fills them again."""

import os
from contextlib import suppress
from pathlib import Path

from orchestrator.domain.times import DAY_MS
from orchestrator.git import disk
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.jobs.caches import DISPOSABLE, cache_variables

EVERY_SECONDS = 3600
MOST_BYTES = 10 << 30
UNUSED_MS = 30 * DAY_MS
TRASH = ".pruned"


def prune_caches(engine: Engine) -> float:
    root = engine.home.root / "caches"
    for folder in root.glob("prj_*"):
        size, written_at = _measure(folder)
        if size > MOST_BYTES or written_at < engine.clock() - UNUSED_MS:
            _discard(engine, folder, root / TRASH / engine.new_id("cache"))
    disk.erase(root / TRASH)
    return EVERY_SECONDS


def _measure(folder: Path) -> tuple[int, int]:
    """Its size on disk, and when anything in it was last written. No link is followed."""
    size = written_at = 0
    for parent, _, files in os.walk(folder):
        for name in (".", *files):
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                size += status.st_blocks * 512
                written_at = max(written_at, status.st_mtime_ns // 1_000_000)
    return size, written_at


def _discard(engine: Engine, folder: Path, trash: Path) -> None:
    """A worktree is set up once, so what it still needs from the caches stays while there is one."""
    trash.mkdir(parents=True)
    # As a writer, so that no run can begin between the look and the move.
    with engine.write(pull=False) as transaction:
        board, project_id = transaction.board, folder.name
        checking_a_branch = engine.home.verify_tree(f"branch_{project_id}").exists()
        if checking_a_branch or any(card.project_id == project_id for card in queries.with_runs(board)):
            return
        trees = (tree.name for tree in engine.home.worktrees.glob("spt_*"))
        in_use = any(board.has_card(name) and board.card(name).project_id == project_id for name in trees)
        for path in map(Path, cache_variables(folder, DISPOSABLE).values()) if in_use else [folder]:
            with suppress(FileNotFoundError):
                path.rename(trash / path.name)
