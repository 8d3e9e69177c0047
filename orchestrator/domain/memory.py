"""A board held in memory, for replays and simulations."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Queue, queue_of, rank_of


class MemoryBoard:
    def __init__(self) -> None:
        self.projects: dict[str, Project] = {}
        self.cards: dict[str, Card] = {}

    def project(self, project_id: str) -> Project:
        return self.projects[project_id]

    def card(self, card_id: str) -> Card:
        return self.cards[card_id]

    def has_project(self, project_id: str) -> bool:
        return project_id in self.projects

    def save_project(self, project: Project) -> None:
        self.projects[project.id] = project

    def save_card(self, card: Card) -> None:
        self.cards[card.id] = card

    def note_congestion(self, project: Project, position: int) -> None:
        """Only the projections keep a history."""


class QueuedBoard(MemoryBoard):
    """Also keeps the indexes that the scheduler needs."""

    def __init__(self) -> None:
        super().__init__()
        self._dependents: dict[str, list[Card]] = defaultdict(list)
        self._heaps: dict[str, dict[Queue, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))

    def save_card(self, card: Card) -> None:
        if card.id not in self.cards:
            for dependency in card.depends_on:
                self._dependents[dependency].append(card)
        super().save_card(card)
        if queue := queue_of(card):
            heapq.heappush(self._heaps[card.project_id][queue], (rank_of(card), card.id))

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
