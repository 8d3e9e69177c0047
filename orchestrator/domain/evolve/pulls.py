"""How its pull requests change a card."""

from events import pulls
from orchestrator.domain.card import Card, Hold, Step
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import enter


@on
def _changed(card: Card, event: pulls.PullRequestChanged, at: int, actor: str, position: int) -> None:
    by_repository = {pull.repository: pull for pull in (*card.pulls, event.pull)}
    card.pulls = tuple(by_repository.values())
    if event.pull.state == "closed" and card.proposed:
        card.hold, card.held_by, card.since = Hold.CLOSED, actor, at


@on
def _proposed(card: Card, event: pulls.WorkProposed, at: int, actor: str, position: int) -> None:
    card.proposed, card.repair, card.since = True, None, at


@on
def _update_due(card: Card, event: pulls.UpdateDue, at: int, actor: str, position: int) -> None:
    enter(card, Step.LAND, at)


@on
def _withdrawn(card: Card, event: pulls.PullRequestWithdrawn, at: int, actor: str, position: int) -> None:
    card.stale_pulls = tuple(pull for pull in card.stale_pulls if pull != event.pull)
