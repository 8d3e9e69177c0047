"""Polls the cards' pull requests, and merges those that `auto_merge` may. Only a change is recorded."""

from contextlib import suppress

from msgspec.structs import replace

from events.config import ProjectConfig
from events.database import StoreError
from events.errors import HelixError
from events.event import Event
from events.pulls import PullRequest
from orchestrator.domain.card import Card
from orchestrator.domain.pulls import Sighting, after_looking, landed
from orchestrator.git import remotes, wire
from orchestrator.git.commits import clean_message
from orchestrator.git.places import Place, parts_of, places_of
from orchestrator.operations import runs
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.tables import Chore
from workers.pulls.looking import NOT_YET, look, part_of, state_of
from workers.pulls.patience import Patience, fault
from workers.pulls.withdrawing import withdraw


class WatchPulls:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._patience = engine, Patience(engine.clock)

    def __call__(self) -> float:
        with self._engine.read() as board:
            cards = [(card, board.project(card.project_id)) for card in queries.needing(board, Chore.PULLS)]
        for card, project in cards:
            if card.stale_pulls:
                # The card's next landing closes them first, and says so if it cannot.
                with suppress(HelixError):
                    withdraw(self._engine, card, project.config)
            else:
                self._watch(card, project.config, paused=project.pause is not None)
        return self._engine.settings.pull_poll

    def _watch(self, card: Card, config: ProjectConfig, *, paused: bool) -> None:
        places = {place.name: place for place in places_of(config, card.branching) if place.remote}
        seen = {places[p.repository]: p for p in card.pulls if p.repository in places}
        sightings = {place: self._look(card, config, place, pull) for place, pull in seen.items()}
        if all(each.ready or each.pull.state == "merged" for each in sightings.values()):
            for place, each in sightings.items():
                if each.ready and paused:
                    sightings[place] = Sighting(replace(each.pull, detail="the project is paused"))
                elif each.ready and self._is_unchanged(card):
                    sightings[place] = self._merge(card, config, place, each.pull)
        events: list[Event] = after_looking(card, list(sightings.values()))
        pulls = {place: each.pull for place, each in sightings.items()}
        if _all_merged(card, list(places.values()), pulls):
            events.append(landed([part_of(place, pull) for place, pull in pulls.items()]))
        if events:
            # What someone did to the card meanwhile comes first. The next look sees all this again.
            runs.change_card(self._engine, card.id, lambda now: events if now.version == card.version else [])

    def _is_unchanged(self, card: Card) -> bool:
        with self._engine.read() as board:
            return board.card(card.id).version == card.version

    def _look(self, card: Card, config: ProjectConfig, place: Place, pull: PullRequest) -> Sighting:
        if pull.state != "open":
            return Sighting(pull)
        try:
            with self._patience.asking(place.remote):
                wire.clone(place)
                if card.awaits_merge:
                    return look(place, pull, auto_merge=config.auto_merge)
                return Sighting(state_of(place, pull)[0])
        except StoreError:
            raise
        except HelixError as error:
            return Sighting(replace(pull, detail=fault(error)))

    def _merge(self, card: Card, config: ProjectConfig, place: Place, pull: PullRequest) -> Sighting:
        assert card.work
        try:
            with self._patience.asking(place.remote):
                remotes.refresh(place)
                verified = (pull.pushed, pull.parent) == (pull.head, place.repository.tip(place.base))
                if not verified and config.verify != "":
                    return Sighting(pull, outdated="the result of merging it has changed since `verify` ran")
                forge = wire.forge_of(place)
                assert forge
                title, _, body = clean_message(card.work.message, card.id).partition("\n")
                if forge.merge(pull.number, pull.head, f"{title} (#{pull.number})", body.strip()):
                    return Sighting(state_of(place, pull)[0])
                detail = NOT_YET
        except HelixError as error:
            detail = fault(error)
        return Sighting(replace(pull, detail=detail))


def _all_merged(card: Card, places: list[Place], pulls: dict[Place, PullRequest]) -> bool:
    """With all of the card's latest work."""
    if not pulls or any(pull.state != "merged" for pull in pulls.values()):
        return False
    return all(
        pulls[place].work == work.commit if place in pulls else card.proposed or not work.moves
        for place, work in parts_of(places, card.work).items()
    )
