"""Keeps each integration branch level with its base, and one pull request open for the cards on it."""

from events.cards import NoticePosted
from events.errors import HelixError
from orchestrator.domain.actors import SERVICE
from orchestrator.domain.card import Card
from orchestrator.git import integration, proposals, remotes, wire
from orchestrator.git.places import Place, places_of
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from workers.pulls.patience import Patience, fault
from workers.pulls.text import cannot_follow, integration_body


class Integrate:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._patience = engine, Patience(engine.clock)
        self._bodies: dict[str, str] = {}

    def __call__(self) -> float:
        with self._engine.read() as board:
            configs = [project.config for project in queries.projects(board) if not project.pause]
        places = {(p.url, p.base): p for config in configs for p in places_of(config) if p.follows}
        for place in (each for usual in places.values() for each in integration.in_use(usual)):
            try:
                with self._patience.asking(place.remote):
                    remotes.refresh(place)
                    self._propose(place)
            except HelixError as error:
                self._tell_of(place, error)
        return self._engine.settings.pull_poll

    def _propose(self, place: Place) -> None:
        if not (cards := self._cards_on(place)):
            return None
        repository = place.repository
        tip = repository.tip(place.base)
        conflict = proposals.conflict_with(repository, tip, repository.tip(place.follows))
        if conflict:
            self._tell(cards[-1:], cannot_follow(place, conflict))
        forge = wire.forge_of(place)
        if forge is None:
            return self._tell(cards, f"It is on {place.base}, for you to merge into {place.follows}")
        pull = forge.find_pull(place.base, place.follows)
        if pull and pull.state != "open" and pull.head == tip:
            if pull.state == "closed":
                self._tell(
                    cards, f"{pull.url} was closed unmerged. The next push to {place.base} opens another"
                )
            return None
        title = f"Helix: {len(cards)} card{'s' * (len(cards) > 1)} for {place.follows}"
        body = integration_body(cards, place, conflict)
        if pull is None or pull.state != "open":
            pull = forge.open_pull(place.base, place.follows, title, body)
        elif self._bodies.get(pull.url) != body:
            forge.update_pull(pull.number, title, body)
        self._bodies[pull.url] = body
        return self._tell(cards, f"It reaches {place.follows} by pull request {pull.url}")

    def _cards_on(self, place: Place) -> list[Card]:
        ids = integration.cards_on(place)
        with self._engine.read() as board:
            return [board.card(card_id) for card_id in ids if board.has_card(card_id)]

    def _tell_of(self, place: Place, error: HelixError) -> None:
        try:
            cards = self._cards_on(place)
        except HelixError:
            # With no clone there is no card to tell, and the next run says why.
            return
        self._tell(cards[-1:], f"The pull request of {place.base} is not up to date: {fault(error)}")

    def _tell(self, cards: list[Card], text: str) -> None:
        if untold := [card.id for card in cards if text not in card.notices]:
            with self._engine.write(pull=False) as transaction:
                for card_id in untold:
                    transaction.record(transaction.board.card(card_id), [NoticePosted(text)], SERVICE)
