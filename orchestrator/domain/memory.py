"""A board held in memory, for replays and simulations."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable

from events.values import Status
from orchestrator.domain.card import Card, title_key
from orchestrator.domain.directory import Directory
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Queue, queue_of, rank_of
from orchestrator.domain.status import status_of


class MemoryBoard:
    def __init__(self) -> None:
        self.projects: dict[str, Project] = {}
        self.cards: dict[str, Card] = {}
        self._directory = Directory()
        # A replay calls these for every event, and so has no method put around them.
        self.project, self.card = self.projects.__getitem__, self.cards.__getitem__

    def has_project(self, project_id: str) -> bool:
        return project_id in self.projects

    def directory(self) -> Directory:
        return self._directory

    def save_directory(self, state: Directory) -> None:
        self._directory = state

    def save_project(self, project: Project) -> None:
        self.projects[project.id] = project

    def save_card(self, card: Card, position: int) -> None:
        self.cards[card.id] = card

    def note_dependencies(self, card: Card, dependencies: Iterable[str]) -> None:
        """Only decisions need to know a card's dependents."""

    def note_congestion(self, project: Project, position: int) -> None:
        """Only the projections keep a history."""


class QueuedBoard(MemoryBoard):
    """Also keeps the indexes that the scheduler needs."""

    def __init__(self) -> None:
        super().__init__()
        self._dependents: dict[str, list[Card]] = defaultdict(list)
        self._heaps: dict[str, dict[Queue, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))

    def save_card(self, card: Card, position: int) -> None:
        super().save_card(card, position)
        if queue := queue_of(card):
            heapq.heappush(self._heaps[card.project_id][queue], (rank_of(card), card.id))

    def note_dependencies(self, card: Card, dependencies: Iterable[str]) -> None:
        for dependency in dependencies:
            self._dependents[dependency].append(card)

    def has_card(self, card_id: str) -> bool:
        return card_id in self.cards

    def next_number(self) -> int:
        return max((card.number for card in self.cards.values()), default=0) + 1

    def keyed(self, project_id: str, key: str) -> Card | None:
        return next((card for card in self._listed(project_id) if card.key == key), None)

    def titled(self, project_id: str, title: str) -> Card | None:
        latest_first = reversed(self._listed(project_id))
        return next((card for card in latest_first if title_key(card.name) == title_key(title)), None)

    def in_status(self, project_id: str, statuses: Collection[Status]) -> list[Card]:
        return [card for card in self._listed(project_id) if status_of(card) in statuses]

    def _listed(self, project_id: str) -> list[Card]:
        return [card for card in self.cards.values() if card.project_id == project_id and card.listed]

    def dependents(self, card_id: str) -> Iterable[Card]:
        return self._dependents.get(card_id, ())

    def heads(self, project_id: str) -> list[Card]:
        heads = []
        for queue, heap in self._heaps[project_id].items():
            while heap:
                rank, card_id = heap[0]
                card = self.cards[card_id]
                if queue_of(card) == queue and rank_of(card) == rank:
                    heads.append(card)
                    break
                heapq.heappop(heap)
        return heads
