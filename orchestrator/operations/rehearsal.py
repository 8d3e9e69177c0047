"""What `helix apply --dry-run` shows."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import Any

from msgspec import Struct, structs

from events.config import ProjectConfig
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.queues import rank_of
from orchestrator.operations.engine import Transaction
from orchestrator.operations.views import Json
from orchestrator.projections import queries

_FILE_KEYS = {"limits": "kanban.wip_limits", "auto_start": "auto_start_backlog_tasks", "delivery": "landing"}


def changes(old: ProjectConfig | None, new: ProjectConfig) -> list[Json]:
    """Against the defaults, for a new project."""
    before, after = (dict(_settings("", each)) for each in (old or ProjectConfig(new.name), new))
    return [
        {"setting": name, "from": before.get(name), "to": after.get(name)}
        for name in before | after
        if name != "organization_id"
        and (before[name] != after[name] if name in before and name in after else (before | after)[name])
    ]


def _settings(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Struct):
        value = structs.asdict(value)
    elif isinstance(value, tuple) and value and isinstance(value[0], Struct):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from _settings(f"{path}.{key}" if path else _FILE_KEYS.get(key) or key, inner)


def pull_order(transaction: Transaction, project: Project, added: list[Card]) -> Iterator[Json]:
    """The order in which the waiting cards would begin if they ran one at a time."""
    waiting = [card for card in queries.cards_of(transaction.board, project.id) if not card.done]
    new, unmet = {card.id for card in added}, {card.id: len(card.unmet) for card in waiting}
    dependents: dict[str, list[Card]] = defaultdict(list)
    for card in waiting:
        for dependency in card.unmet:
            dependents[dependency].append(card)
    ready = [(rank_of(card), card.id) for card in waiting if not card.unmet]
    heapify(ready)
    while ready:
        card = transaction.board.card(heappop(ready)[1])
        if card.hold or card.failed:
            continue
        if not card.begun:
            after = [transaction.board.card(other).name for other in card.unmet]
            yield {"name": card.name, "priority": card.priority, "new": card.id in new, "after": after}
        for dependent in dependents[card.id]:
            unmet[dependent.id] -= 1
            if not unmet[dependent.id]:
                heappush(ready, (rank_of(dependent), dependent.id))
