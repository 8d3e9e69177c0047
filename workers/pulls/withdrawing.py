"""Closes the pull requests of work that a reset has dropped, so that a card never has two open."""

from events.config import ProjectConfig
from events.pulls import PullRequestWithdrawn
from orchestrator.domain.actors import SERVICE
from orchestrator.domain.card import Card
from orchestrator.git import wire
from orchestrator.git.places import places_of
from orchestrator.operations.engine import Engine


def withdraw(engine: Engine, card: Card, config: ProjectConfig) -> None:
    places = {place.name: place for place in places_of(config) if place.remote}
    for pull in card.stale_pulls:
        forge = wire.forge_of(places[pull.repository]) if pull.repository in places else None
        # By its branch, since a crash may have kept its number out of the log.
        if forge and (found := forge.find_pull(pull.branch, pull.base)):
            forge.close_pull(found.number)
        event = PullRequestWithdrawn(pull, pull.label)
        with engine.write(pull=False) as transaction:
            if pull in (now := transaction.board.card(card.id)).stale_pulls:
                transaction.record(now, [event], SERVICE)
