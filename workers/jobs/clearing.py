"""Removes the worktrees of a card that has left the board or was reset. Unlanded work stays under a ref."""

from events.cards import WorktreeCleared
from orchestrator.git import disk
from orchestrator.git.places import parts_of, places_of
from orchestrator.git.shelf import empty_shelf, shelve, unshelve
from orchestrator.git.side_by_side import remove_scratch_trees
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.uploads import remove_files
from workers.jobs.turns import one_at_a_time


def clear_worktree(engine: Engine, card_id: str, *, by_run: bool = False) -> None:
    """The `sweep` chore calls it, and so does a reset card's next run if it comes first."""
    home = engine.home
    with one_at_a_time(card_id):
        with engine.read() as board:
            card = board.card(card_id)
            config = board.project(card.project_id).config
        if not card.stale_tree or card.opened or (card.run and not by_run):
            return
        if card.deleted:
            # A run that was still ending has written more since the card was deleted.
            remove_files(
                home, card_id, [held.file.id for held in card.attachments if held.file.id.isidentifier()]
            )
        places, root = places_of(config, card.branching), home.worktree(card_id)
        landed = parts_of(places, card.work if card.landed else None)
        kept = []
        for place in places:
            tree = place.worktree(root)
            if card.roamed and not (card.shelved or card.landed):
                # Its work came from another host, and only a worktree's removal keeps that under a ref.
                unshelve(tree, place.base)
            (shelve if card.shelved else empty_shelf)(tree)
            kept.append(tree.remove(tree.kept_prefix, landed[place].commit if place in landed else None))
        if places:
            disk.erase(root)
        remove_scratch_trees(places, home.verify_tree(card_id))
        if not card.shelved:
            disk.discard(home.spec_dir(card_id))
        beside = tuple(place.named(ref) for place, ref in zip(places[1:], kept[1:], strict=True) if ref)
        runs.change_card(engine, card_id, lambda _: [WorktreeCleared(kept[0] if kept else None, beside)])
