"""`board rename`, `describe` and `move`."""

from orchestrator.domain import in_card
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.git.places import places_of
from orchestrator.home import Home
from orchestrator.operations.in_card_asking import Asking


def rename(asking: Asking) -> None:
    title = in_card.clean_title(asking.command.operands[1])
    with asking.engine.write(pull=False) as transaction:
        card = asking.card(transaction.board)
        transaction.record(
            card, in_card.reword(card, title, card.description), asking.actor(transaction.board)
        )


def describe(asking: Asking) -> None:
    with asking.engine.write(pull=False) as transaction:
        card = asking.card(transaction.board)
        events = in_card.reword(card, card.name, asking.request.text.rstrip())
        transaction.record(card, events, asking.actor(transaction.board))


def move(asking: Asking) -> None:
    with asking.engine.read() as board:
        seen = asking.card(board)
        project = board.project(seen.project_id)
    column = in_card.column_named(asking.command.operands[1])
    if not in_card.move(seen, column):
        return
    has_edits = column is in_card.Column.DONE and _has_edits(asking.engine.home, project, seen)
    with asking.engine.write() as transaction:
        card = transaction.board.card(seen.id)
        # A run that came and went while git was asked may have left some.
        has_edits = has_edits or card.last_shift != seen.last_shift
        events = in_card.move(card, column, has_edits=has_edits)
        if card.done != (column is in_card.Column.DONE) and card.id != asking.caller.card_id:
            in_card.check_others_unmoved(card, transaction.board.dependents(card.id))
        transaction.record(card, events, asking.actor(transaction.board))


def _has_edits(home: Home, project: Project, card: Card) -> bool:
    """Whether its worktrees hold anything that their base branches lack, committed or not."""
    if not card.holds_worktree:
        return False
    for place in places_of(project.config, card.branching):
        repository = place.repository
        if not (commit := place.worktree(home.worktree(card.id)).snapshot()):
            # It has a worktree that is not at hand here, or has yet to get one.
            return bool(card.branch)
        fork = repository.merge_base(repository.tip(place.base), commit)
        if fork is None or repository.tree_of(fork) != repository.tree_of(commit):
            return True
    return False
