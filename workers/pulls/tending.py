"""One pass over the integration branches that a project's cards land on together."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from msgspec import Struct
from msgspec.structs import replace

from events.pulls import CHECKS_DUE, Integration, PullRequest
from events.values import Branching
from orchestrator.domain import upkeep
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.pulls import Sighting
from orchestrator.domain.runs import REPAIRS
from orchestrator.domain.upkeep import Lag
from orchestrator.git import integration, remotes, wire
from orchestrator.git.places import Place, tips_of
from orchestrator.operations.engine import Engine, Transaction
from workers.jobs.context import Job
from workers.jobs.verify import failed_before, verify
from workers.pulls.checking import branch_job
from workers.pulls.following import follow
from workers.pulls.looking import NOT_YET, TO_BE_MERGED, reviewed
from workers.pulls.text import integration_body, integration_message, integration_title

SETBACK_MS = 30 * 60_000
"""A failure may have had a cause outside the files, so the same merge is tried again after this."""


class Setback(Struct, frozen=True):
    lag: Lag
    bases: tuple[object, ...]
    tips: tuple[str, ...]
    at: int


class Rerun(Struct, frozen=True):
    """When a branch that failed `verify` just before its merge is verified again, unchanged."""

    at: int = 0
    waited_ms: int = 0


class Tending:
    """`look` asks the remotes and records nothing. `decide` turns what it saw into cards and states."""

    def __init__(
        self, engine: Engine, project: Project, places: Sequence[Place], branching: Branching | None
    ) -> None:
        self._engine, self._project, self._branching = engine, project, branching
        self.places = places
        self.cards: dict[Place, list[Card]] = {}
        self._sightings: dict[Place, Sighting] = {}
        self._lag: Lag | None = None
        self._followed = False
        known = {(each.repository, each.name): each for each in project.integrations}
        self.before = {place: known.get((place.name, place.base)) or self._new(place) for place in places}
        # Before any look, or a card that lands during this pass would seem to have mended nothing.
        with engine.read() as board:
            filed = (name for each in self.before.values() for name in (each.merge_card, each.answer_card))
            found = map(board.card, filter(None, filed))
            self._at_work = {card.id: card for card in found if not card.done and not card.archived}

    def _new(self, place: Place) -> Integration:
        own_base = self._branching.base if self._branching else ""
        pull = PullRequest(place.name, place.base, place.follows)
        return Integration(place.name, place.base, place.follows, place.label, pull, own_base)

    def read_cards(self) -> None:
        for place in self.places:
            ids = integration.cards_on(place)
            with self._engine.read() as board:
                self.cards[place] = [board.card(card_id) for card_id in ids if board.has_card(card_id)]

    def follow(self, setbacks: dict[Place, Setback]) -> None:
        """A merge that has failed is not tried again at every look, nor between every two landings."""
        if self._project.landing_card and any(each.lag for each in self.before.values()):
            return
        self._followed, last = True, setbacks.pop(self.places[0], None)
        if not (gaps := list(filter(None, map(integration.gap, self.places)))):
            return
        mending = any(each.merge_card in self._at_work for each in self.before.values())
        bases = (self._project.id, self._project.updated_at, *(gap.base for gap in gaps))
        tips = tips_of(self.places)
        same = last and last.bases == bases and (mending or last.tips == tips)
        if last and same and self._engine.clock() < last.at + SETBACK_MS:
            self._lag, setbacks[self.places[0]] = last.lag, last
            return
        with self._job() as job:
            self._lag = follow(job, self.places)
        if self._lag:
            setbacks[self.places[0]] = Setback(self._lag, bases, tips, self._engine.clock())
        self.read_cards()

    def look(self, place: Place, bodies: dict[str, str]) -> None:
        """`bodies` holds what each pull request was last told, so that it is told only of a change."""
        if cards := self.cards[place]:
            self._sightings[place] = self._sighting(place, cards, bodies)

    def _sighting(self, place: Place, cards: list[Card], bodies: dict[str, str]) -> Sighting:
        branch, tip = self.before[place], place.repository.tip(place.base)
        before, forge = branch.pull, wire.forge_of(place)
        if forge is None:
            detail = _reservation(place, branch, 0) or TO_BE_MERGED
            return Sighting(replace(before, state="open", detail=detail))
        found = forge.find_pull(place.base, place.follows)
        if found and found.state != "open" and not upkeep.needs_another_pull(branch, found.number, cards):
            return Sighting(replace(before, state=found.state, detail=f"it is {found.state}"))
        lag = (self._lag.rejection.problem if self._lag else "") if self._followed else branch.lag
        title, body = integration_title(cards, place), integration_body(cards, place, lag)
        if found is None or found.state != "open":
            found = forge.open_pull(place.base, place.follows, title, body)
        elif bodies.get(place.url + place.base) != body:
            forge.update_pull(found.number, title, body)
        bodies[place.url + place.base] = body
        if found.number != before.number:
            before = PullRequest(place.name, place.base, place.follows)
        pull = replace(before, state="open", number=found.number, url=found.url, head=tip)
        auto_merge = self._project.config.auto_merge
        seen = reviewed(forge, pull, before, [], auto_merge=auto_merge)
        if reservation := _reservation(place, branch, found.number):
            return replace(seen, pull=replace(seen.pull, detail=reservation), ready=False)
        if auto_merge and tip != before.head and seen.pull.checks == "none":
            seen = replace(seen, pull=replace(seen.pull, detail=CHECKS_DUE))
        return seen

    def merge_if_ready(self, reruns: dict[Place, Rerun]) -> None:
        """All or none, as for a card over several repositories."""
        sightings = self._sightings
        if not sightings or self._at_work or not all(each.ready for each in sightings.values()):
            return
        with self._job() as job:
            heads = [sightings[place].pull.head if place in sightings else "" for place in job.places]
            if not self._is_level():
                return
            # Someone may have pushed to the branch, and that has met no `verify` yet.
            red = self._is_red(job, heads, reruns)
        if not red and not self._is_level():
            return
        for place, each in sightings.items():
            forge, cards, pull = wire.forge_of(place), self.cards[place], each.pull
            assert forge
            title = f"{integration_title(cards, place)} (#{pull.number})"
            if red:
                detail = "`verify` fails on it, so unless a rerun passes, a person is to mend it or merge it"
            elif forge.merge(pull.number, pull.head, title, integration_message(cards), keep_commits=True):
                remotes.refresh(place)
                continue
            else:
                detail = NOT_YET
            sightings[place] = Sighting(replace(pull, detail=detail))
        self.read_cards()

    def _is_red(self, job: Job, heads: list[str], reruns: dict[Place, Rerun]) -> bool:
        clock, first = self._engine.clock, self.places[0]
        rerun = reruns.get(first, Rerun()) if failed_before(job, *heads) else Rerun()
        if clock() < rerun.at:
            return True
        if not verify(job, *heads).problem:
            return False
        wait_ms = min(2 * rerun.waited_ms or round(self._engine.settings.pull_poll * 1000), SETBACK_MS)
        reruns[first] = Rerun(clock() + wait_ms, wait_ms)
        return True

    def _is_level(self) -> bool:
        for place in self.places:
            remotes.refresh(place)
        return not any(map(integration.gap, self.places))

    def _job(self) -> AbstractContextManager[Job]:
        cards = [card for on_it in self.cards.values() for card in on_it]
        return branch_job(self._engine, self._project, self._branching, cards)

    def faulted(self, fault: str) -> list[Integration]:
        branches = (self._counted(place) for place in self.places)
        return [replace(branch, fault=fault) for branch in branches if branch.cards or branch.lag]

    def _counted(self, place: Place) -> Integration:
        if (cards := self.cards.get(place)) is None:
            return self.before[place]
        oldest_at = min((card.done_at or card.updated_at for card in cards), default=0)
        last_card = cards[-1].id if cards else ""
        return replace(
            self.before[place], cards=len(cards), last_card=last_card, oldest_at=oldest_at, fault=""
        )

    def decide(self, transaction: Transaction) -> list[Integration]:
        project = transaction.board.project(self._project.id)
        branches = {place: self._answered(transaction, project, place) for place in self.places}
        if self._followed:
            leader = next((each for each in branches.values() if each.cards), branches[self.places[0]])
            lag, card_id = self._mended(transaction, project, leader)
            red_base = bool(self._lag and self._lag.red_base)
            for place, branch in branches.items():
                branches[place] = (
                    replace(branch, lag=lag, merge_card=card_id, red_base=red_base)
                    if branch is leader
                    else replace(branch, lag="", merge_card="", red_base=False)
                )
        return [branch for branch in branches.values() if branch.cards or branch.lag or branch.merge_card]

    def _mended(self, transaction: Transaction, project: Project, branch: Integration) -> tuple[str, str]:
        filed = (self._at_work.get(each.merge_card) for each in self.before.values())
        card = next(filter(None, filed), None)
        if self._lag is None:
            gone = card is None or upkeep.call_off(transaction, transaction.board.card(card.id))
            return "", "" if gone or card is None else card.id
        problem = self._lag.rejection.problem
        card = card or upkeep.file_merge(transaction, project, branch, self._lag, self._branching)
        if self._lag.red_base:
            return problem, card.id if card else ""
        if card is None:
            return f"{problem}, and the card that was filed for that has not mended it", ""
        return f"{problem}, which card #{card.number} is to mend", card.id

    def _answered(self, transaction: Transaction, project: Project, place: Place) -> Integration:
        branch, seen = self._counted(place), self._sightings.get(place)
        if seen is None:
            return branch
        before, pull = branch.pull, seen.pull
        same = before.number == pull.number
        rounds = branch.red_rounds if same and pull.checks != "passed" else 0
        card = self._at_work.get(branch.answer_card)
        if card and same:
            # What has come since is left for the next card, by when this one may have mended it.
            pull = replace(pull, heard=before.heard, failed_head=before.failed_head)
        elif seen.complaints and upkeep.answers_in_a_row(self.cards[place]) >= upkeep.MOST_ANSWERS:
            detail = f"its last {upkeep.MOST_ANSWERS} cards were answers, so a person is to take it from here"
            pull = replace(pull, heard=before.heard if same else (), detail=detail)
        elif seen.complaints:
            commented = pull.heard != (before.heard if same else ())
            if commented or rounds < REPAIRS:
                branch = replace(branch, pull=pull)
                card = upkeep.file_answer(transaction, project, branch, seen.complaints, self._branching)
                rounds = rounds + 1 if pull.checks == "failed" else 0
        if card and pull.state == "open":
            pull = replace(pull, detail=f"card #{card.number} is to answer its checks and comments")
        reopened = pull.number == branch.closed_pull
        closed = pull.number if pull.state == "closed" else 0 if reopened else branch.closed_pull
        return replace(
            branch, pull=pull, answer_card=card.id if card else "", red_rounds=rounds, closed_pull=closed
        )


def _reservation(place: Place, branch: Integration, number: int) -> str:
    """What a merge would bring to the base, though someone has turned it down."""
    if dropped := integration.dropped_from_base(place):
        return (
            f"it holds {dropped[:12]}, which a forced push dropped from {place.follows}, so a person is to "
            "take those changes out, squash it and delete the branch"
        )
    if branch.closed_pull not in (0, number):
        return f"it holds the cards of #{branch.closed_pull}, which was closed, so {TO_BE_MERGED}"
    return ""
