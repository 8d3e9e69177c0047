"""Removes the worktree of a card that is done or reset. Work that has not landed stays under a git ref."""

import shutil

from events.cards import WorktreeCleared
from orchestrator.git.repository import open_repository
from orchestrator.git.scratch import remove_scratch_tree
from orchestrator.git.worktree import Worktree
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from workers.jobs.turns import one_at_a_time


def kept_prefix(card_id: str) -> str:
    return f"refs/helix/kept/{card_id}"


def clear_worktree(engine: Engine, card_id: str, *, by_run: bool = False) -> None:
    """The `sweep` chore calls it, and so does a reset card's next run if it comes first."""
    home = engine.home
    with one_at_a_time(card_id):
        with engine.read() as board:
            card = board.card(card_id)
            config = board.project(card.project_id).config
        if not card.stale_tree or (card.run and not by_run):
            return
        kept = None
        for given in config.repositories:
            repository = open_repository(given.url)
            landed = card.work.commit if card.landed and card.work else None
            kept = Worktree(repository, home.worktree(card_id)).remove(kept_prefix(card_id), landed)
            if home.verify_tree(card_id).exists():
                remove_scratch_tree(repository, home.verify_tree(card_id))
        shutil.rmtree(home.spec_dir(card_id), ignore_errors=True)
        runs.change_card(engine, card_id, lambda _: [WorktreeCleared(kept)])
