"""What workers and chores write. These are no operations of any interface: no caller can reach them."""

from collections.abc import Callable, Sequence

from events import cards
from events.event import Event
from orchestrator.domain import batches, runs, scheduler
from orchestrator.domain.card import Card
from orchestrator.domain.decision import SERVICE
from orchestrator.domain.project import Project
from orchestrator.domain.room import HERE
from orchestrator.operations.engine import Engine, Transaction
from orchestrator.projections import queries


def claim(
    engine: Engine, card_id: str, run_id: str, worker: str, host: str = HERE
) -> tuple[Card, Project] | None:
    """None for a duplicate job, or for a run that was called off."""
    with engine.write(pull=False) as transaction:
        card = transaction.board.card(card_id)
        if not card.run or card.run.host != host or not (events := runs.claim(card, run_id, worker)):
            return None
        transaction.record(card, events, SERVICE, card.run.position)
        return card, transaction.board.project(card.project_id)


def note(engine: Engine, card_id: str, run_id: str, events: Sequence[Event]) -> bool:
    """Records how a run is getting on. False, with nothing recorded, if it has been told to stop."""
    with engine.write(pull=False) as transaction:
        return _note(transaction, card_id, run_id, events)


def _note(transaction: Transaction, card_id: str, run_id: str, events: Sequence[Event]) -> bool:
    card = transaction.board.card(card_id)
    if not card.run or card.run.id != run_id or card.run.stopping:
        return False
    transaction.record(card, events, SERVICE, card.run.position)
    return True


def prepare_landing(
    engine: Engine,
    card_id: str,
    run_id: str,
    prepared: cards.LandingPrepared,
    rides: Sequence[batches.Ride],
    flaked: cards.VerifyFlaked | None,
) -> bool:
    """False, with nothing recorded, if any card of the batch has been stopped or changed."""
    with engine.write(pull=False) as transaction:
        board = transaction.board
        project = board.project(board.card(card_id).project_id)
        riders = [(board.card(ride.card_id), ride) for ride in rides]
        if not all(batches.may_still_ride(project, card, ride) for card, ride in riders):
            return False
        if not _note(transaction, card_id, run_id, [prepared]):
            return False
        for card, ride in riders:
            events = [flaked, ride.prepared] if flaked else [ride.prepared]
            transaction.record(card, events, SERVICE, transaction.last)
        return True


def finish(engine: Engine, card_id: str, ending: runs.Ending) -> None:
    """Frees the run's slot, and pulls the next card in the same transaction."""
    with engine.write() as transaction:
        card = transaction.board.card(card_id)
        run = card.run
        actor = f"agent:{run.agent}" if run and run.agent and ending.result else SERVICE
        runs.end_run(transaction, card, ending, actor, engine.settings.backoff_ms)


def give_up(engine: Engine, seen: Card, ending: runs.Ending) -> None:
    """Ends another host's run, unless that host has claimed or ended it since the card was `seen`."""
    with engine.write() as transaction:
        card = transaction.board.card(seen.id)
        if card.run and seen.run and card.run.worker == seen.run.worker:
            runs.end_run(transaction, card, ending, SERVICE, engine.settings.backoff_ms)


def change_card(engine: Engine, card_id: str, rule: Callable[[Card], Sequence[Event]]) -> None:
    with engine.write() as transaction:
        card = transaction.board.card(card_id)
        transaction.record(card, rule(card), SERVICE)


def change_project(engine: Engine, project_id: str, rule: Callable[[Project], Sequence[Event]]) -> None:
    with engine.write() as transaction:
        project = transaction.board.project(project_id)
        transaction.record(project, rule(project), SERVICE)


def unblock(engine: Engine, card_id: str) -> None:
    change_card(engine, card_id, lambda card: [cards.LandingUnblocked()] if card.blocked else [])


def wake(engine: Engine) -> None:
    """Ends the back-offs and pauses whose time has come."""
    with engine.write() as transaction:
        scheduler.wake(transaction, *queries.due(transaction.board, transaction.now))
