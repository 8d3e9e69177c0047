"""Keeps each integration branch level with its base, and one pull request open for the cards on it."""

from collections.abc import Iterator
from contextlib import suppress

from events.cards import NoticePosted
from events.database import StoreError
from events.errors import HelixError
from events.pulls import Integration, IntegrationChanged, IntegrationEnded
from events.values import Branching
from orchestrator.domain.actors import SERVICE
from orchestrator.domain.project import Project
from orchestrator.domain.upkeep import standing
from orchestrator.git import integration, remotes
from orchestrator.git.places import Place, places_of
from orchestrator.operations.engine import Engine, Transaction
from orchestrator.projections import queries
from workers.jobs.context import Stopped
from workers.pulls.patience import Patience, fault
from workers.pulls.tending import Rerun, Setback, Tending


class Integrate:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._patience = engine, Patience(engine.clock)
        self._bodies: dict[str, str] = {}
        self._setbacks: dict[Place, Setback] = {}
        self._reruns: dict[Place, Rerun] = {}

    def __call__(self) -> float:
        with self._engine.read() as board:
            projects = [project for project in queries.projects(board) if not project.pause]
        for project in projects:
            with suppress(Stopped):
                self._tend_all(project)
        return self._engine.settings.pull_poll

    def _tend_all(self, project: Project) -> None:
        left = {branch.key: branch for branch in project.integrations}
        for tending in self._groups(project):
            for key in self._tend(project, tending):
                left.pop(key, None)
        if left:
            with self._engine.write(pull=False) as transaction:
                ended = [IntegrationEnded(key, f"No card waits on {old.label}") for key, old in left.items()]
                transaction.record(transaction.board.project(project.id), ended, SERVICE)

    def _groups(self, project: Project) -> Iterator[Tending]:
        """A card's own base is a branch of the primary, and has an integration branch of its own."""
        places = places_of(project.config)
        if following := [place for place in places if place.follows]:
            yield Tending(self._engine, project, following, None)
            for base in integration.other_bases(places[0]) if places[0].follows else ():
                branching = Branching(base)
                yield Tending(self._engine, project, places_of(project.config, branching)[:1], branching)

    def _tend(self, project: Project, tending: Tending) -> list[tuple[str, str]]:
        """Gives the keys of the branches on which something waits."""
        trouble = ""
        try:
            if not self._look(project, tending):
                return []
        except StoreError:
            raise
        except HelixError as error:
            trouble = fault(error)
        with self._engine.write() as transaction:
            now = transaction.board.project(project.id)
            if now.config != project.config:
                raise Stopped
            branches = tending.faulted(trouble) if trouble else tending.decide(transaction)
            for branch in branches:
                if branch not in now.integrations:
                    transaction.record(now, [IntegrationChanged(branch, standing(branch))], SERVICE)
                    _tell(transaction, tending, branch)
        return [branch.key for branch in branches]

    def _look(self, project: Project, tending: Tending) -> bool:
        """False for a branch that projects share, if its latest card is another's: that one tends it."""
        for place in tending.places:
            with self._patience.asking(place.remote):
                remotes.refresh(place)
        tending.read_cards()
        latest = next((cards[-1] for cards in tending.cards.values() if cards), None)
        if latest and latest.project_id != project.id:
            return False
        tending.follow(self._setbacks)
        for place in tending.places:
            with self._patience.asking(place.remote):
                tending.look(place, self._bodies)
        with self._patience.asking(tending.places[0].remote):
            tending.merge_if_ready(self._reruns)
        return True


def _tell(transaction: Transaction, tending: Tending, branch: Integration) -> None:
    if branch.fault or branch.pull.state != "open":
        return
    text = f"It is on {branch.name}, for you to merge into {branch.follows}"
    if branch.pull.number:
        text = f"It reaches {branch.follows} by {branch.pull.label}"
    for place, cards in tending.cards.items():
        for card in cards if place.name == branch.repository else ():
            if text not in card.notices:
                transaction.record(transaction.board.card(card.id), [NoticePosted(text)], SERVICE)
