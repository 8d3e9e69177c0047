"""Prunes the transcripts of long finished cards, and shelves the worktrees of long abandoned ones."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

from events.edits import WorktreeShelved
from orchestrator.domain.card import Card
from orchestrator.domain.retention import may_be_shelved, may_lose_transcripts
from orchestrator.domain.times import DAY_MS
from orchestrator.git import disk
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.pruned import note_pruned

EVERY_SECONDS = 3600

logger = structlog.get_logger()


def retain(engine: Engine) -> float:
    """It looks at the folders that there are, so the cards that it has dealt with cost it nothing."""
    home, settings = engine.home, engine.settings
    _each_old(engine, home.runs, settings.keep_transcripts, _prune)
    _each_old(engine, home.worktrees, settings.keep_worktrees, _shelve)
    return EVERY_SECONDS


def _each_old(engine: Engine, root: Path, days: float, act: Callable[[Engine, Path, int], None]) -> None:
    """A folder's own age counts too, so what an import has just brought gets its full time."""
    before = engine.clock() - round(days * DAY_MS)
    for folder in root.glob("spt_*") if days else ():
        if engine.live.closing:
            return
        try:
            if disk.is_folder(folder) and folder.stat().st_mtime * 1000 < before:
                act(engine, folder, before)
        except OSError as error:
            logger.warning("could not give back a card's disk", card_id=folder.name, error=str(error))


def _card(engine: Engine, folder: Path) -> Card | None:
    with engine.read() as board:
        return board.card(folder.name) if board.has_card(folder.name) else None


def _prune(engine: Engine, folder: Path, before: int) -> None:
    # Listed before the card is read, so that a run which begins meanwhile is not among them.
    old = list(folder.iterdir())
    if (card := _card(engine, folder)) and may_lose_transcripts(card, before):
        note_pruned(engine.home, card.id, [path.name for path in old], engine.clock())
        for path in old:
            disk.erase(path)
        with suppress(OSError):
            folder.rmdir()
        logger.info("pruned a card's transcripts", card_id=card.id, runs=len(old))


def _shelve(engine: Engine, folder: Path, before: int) -> None:
    """The `sweep` chore does the rest, as for a card that was archived."""
    if (card := _card(engine, folder)) and may_be_shelved(card, before):
        runs.change_card(
            engine, card.id, lambda now: [WorktreeShelved()] if may_be_shelved(now, before) else []
        )
