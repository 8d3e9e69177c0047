"""Moving a beads tracker's issues onto the board."""

import itertools
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from events import cards
from events.errors import HelixError
from events.event import Event
from events.tracking import Origin
from events.values import Status
from orchestrator.domain import commands
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.operations.beads_file import Bead, read_beads
from orchestrator.operations.engine import Transaction
from orchestrator.operations.issues import draft_for
from orchestrator.operations.naming import BEAD_KEY
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.tracker import project_here
from orchestrator.operations.views import Json

MOST_CYCLES = 50


@operation
def import_(call: Call, text: str, source: str, project: str | None = None) -> Json:
    beads = read_beads(text, source)
    with call.engine.write() as transaction:
        owner = project_here(call, transaction, project)
        return _Import(transaction, owner, beads, source, call.actor).perform()


class _Import:
    """Ids are given out first, since an epic is made after the children that name it."""

    def __init__(
        self, transaction: Transaction, project: Project, beads: list[Bead], source: str, actor: str
    ) -> None:
        self.transaction, self.board = transaction, transaction.board
        self.project, self.source, self.actor = project, source, actor
        self.notices: list[str] = []
        self.beads: dict[str, Bead] = {}
        for bead in beads:
            if earlier := self.beads.get(bead.id):
                self._notice(bead, f"is also on line {earlier.line}, and the later line counts")
            self.beads[bead.id] = bead
        self.ids: dict[str, str] = {}
        self.new: dict[str, Bead] = {}
        for bead in sorted(self.beads.values(), key=lambda bead: bead.created_at):
            if not self._id_of(bead.id):
                self.ids[bead.id] = transaction.new_id("spt")
                self.new[self.ids[bead.id]] = bead
        self.dependencies: dict[str, list[str]] = {}
        self.parents: dict[str, str] = {}
        self.successors: dict[str, str] = {}
        self.held: set[str] = set()

    def perform(self) -> Json:
        for card_id, bead in self.new.items():
            self._resolve_links(card_id, bead)
        order = self._order()
        numbers = dict(zip(self.new, itertools.count(self.board.next_number(len(self.new)))))
        children: dict[str, list[str]] = {}
        for child, parent in self.parents.items():
            children.setdefault(parent, []).append(child)
        for card_id in order:
            if card_id in self.new:
                self._create(card_id, self.new[card_id], numbers[card_id])
            card = self.board.card(card_id)
            # The unfinished first, or an epic would close on hearing of a finished one.
            adopted = sorted(map(self.board.card, children.get(card_id, ())), key=lambda child: child.done)
            self._record(card, *(cards.ChildAdded(child.id, child.done) for child in adopted))
            if card_id in self.new:
                self._place(card, self.new[card_id])
        known = [bead for bead in self.beads.values() if self.ids[bead.id] not in self.new]
        closed = sum(map(self._catch_up, known))
        return {
            "project": self.project.config.name,
            "added": len(self.new),
            "closed": closed,
            "unchanged": len(known) - closed,
            "notices": self.notices,
        }

    def _id_of(self, name: str) -> str:
        if name not in self.ids and (card := self.board.keyed(self.project.id, BEAD_KEY + name)):
            self.ids[name] = card.id
        return self.ids.get(name, "")

    def _resolve_links(self, card_id: str, bead: Bead) -> None:
        issue = bead.issue
        if parent := issue.parent and self._id_of(issue.parent):
            self.parents[card_id] = parent
        elif issue.parent:
            self._notice(bead, f"has the unknown parent {issue.parent}; that link is left out")
        if successor := issue.superseded_by and self._id_of(issue.superseded_by):
            self.successors[card_id] = successor
        elif issue.superseded_by:
            self._drop(card_id, f"is superseded by the unknown issue {issue.superseded_by}")
        self.dependencies[card_id] = []
        for name in dict.fromkeys(issue.deps):
            if not (other := self._id_of(name)):
                self._drop(card_id, f"depends on the unknown issue {name}")
            elif other != parent:  # That only restates whose child it is.
                self.dependencies[card_id].append(other)

    def _order(self) -> list[str]:
        """Each card after all that it waits for, with one link of every cycle left out."""
        broken = 0
        while True:
            try:
                return list(TopologicalSorter(self._waits()).static_order())
            except CycleError as error:
                cycle = error.args[1][::-1]
                names = {card_id: name for name, card_id in self.ids.items()}
                path = " → ".join(names.get(card_id, card_id) for card_id in cycle)
                if broken == MOST_CYCLES:
                    raise HelixError(
                        f"{self.source} has more than {MOST_CYCLES} dependency cycles, such as {path}",
                        "mend them there; nothing was imported",
                    ) from None
                self._break(list(itertools.pairwise(cycle)), f"is in the cycle {path}")
                broken += 1

    def _waits(self) -> dict[str, list[str]]:
        waits = {card_id: list(others) for card_id, others in self.dependencies.items()}
        links = [*self.successors.items(), *((parent, child) for child, parent in self.parents.items())]
        # A cycle may run through cards that are on the board already.
        frontier = [*itertools.chain(*waits.values(), *links)]
        while frontier:
            if (card_id := frontier.pop()) not in waits:
                waits[card_id] = list(self.board.card(card_id).depends_on)
                frontier += waits[card_id]
        for waiting, awaited in links:
            waits[waiting].append(awaited)
        return waits

    def _break(self, links: list[tuple[str, str]], why: str) -> None:
        for waiting, awaited in links:
            if awaited in self.dependencies.get(waiting, ()):
                self.dependencies[waiting].remove(awaited)
                return self._drop(waiting, why)
            if self.successors.get(waiting) == awaited:
                del self.successors[waiting]
                return self._drop(waiting, why)
        child = next(awaited for waiting, awaited in links if self.parents.get(awaited) == waiting)
        del self.parents[child]
        return self._notice(self.new[child], f"{why}; the link to its parent is left out")

    def _drop(self, card_id: str, why: str) -> None:
        """The old tracker would not have offered such an issue as ready, so neither do we."""
        bead = self.new[card_id]
        self.held.add(card_id)
        then = "" if bead.closed else f", and the card waits for `helix spectask start {bead.id}`"
        self._notice(bead, f"{why}; that link is left out{then}")

    def _create(self, card_id: str, bead: Bead, number: int) -> None:
        issue = replace(bead.issue, execution_eligible="false") if card_id in self.held else bead.issue
        dependencies = [self.board.card(other) for other in self.dependencies[card_id]]
        try:
            draft = draft_for(
                issue, Origin.IMPORTED, parent_id=self.parents.get(card_id, ""), key=BEAD_KEY + bead.id
            )
            created = commands.create(self.project, draft, number, dependencies)
        except HelixError as error:
            raise HelixError(
                f"{self.source}:{bead.line}: {error.message}", "mend that line; nothing was imported"
            ) from None
        self.transaction.append(card_id, 1, self.project.id, created, self.actor)

    def _place(self, card: Card, bead: Bead) -> None:
        if (successor := self.successors.get(card.id)) and not card.done:
            self._record(card, cards.CardSuperseded(successor, self.board.card(successor).done))
        if card.done:
            return
        if bead.closed:
            self._record(card, cards.CardClosed())
        elif bead.status == "in_progress" and not card.hold and not card.closes_itself:
            self._record(card, cards.CardMoved(Status.IMPLEMENTATION))

    def _catch_up(self, bead: Bead) -> bool:
        """Closes a card of an earlier import, and gives whether it did."""
        card = self.board.card(self.ids[bead.id])
        if card.done:
            return False
        if bead.closed and not card.begun:
            self._record(card, cards.CardClosed())
            return True
        if bead.closed:
            self._notice(bead, "is closed there, and stays open here, where work on it has begun")
        for name in bead.issue.deps:
            if (other := self.ids.get(name, "")) in self.new and other not in card.depends_on:
                self._notice(bead, f"now depends on {name}; a card that is here already gains no dependency")
        return False

    def _record(self, card: Card, *events: Event) -> None:
        self.transaction.record(card, events, self.actor)

    def _notice(self, bead: Bead, text: str) -> None:
        self.notices.append(f"{self.source}:{bead.line}: {bead.id} {text}")
