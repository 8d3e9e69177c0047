"""All the projects and cards, and the fold of the log into them."""

from collections.abc import Collection, Iterable
from typing import Protocol

from events import cards, directory, edits, projects
from events.config import Gate
from events.event import Event
from events.values import Stage, Status
from orchestrator.domain.assignment import gate_of
from orchestrator.domain.budget import add_spending
from orchestrator.domain.card import Card, Lane, Step
from orchestrator.domain.directory import Directory, evolve_directory
from orchestrator.domain.evolve import HANDLERS, new_card
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import Project, evolve_project
from orchestrator.domain.queues import queue_for
from orchestrator.domain.status import lane_of


class State(Protocol):
    """What events are folded into: the projections, or memory for a replay or a simulation."""

    def project(self, project_id: str, /) -> Project: ...

    def card(self, card_id: str, /) -> Card: ...

    def has_project(self, project_id: str) -> bool: ...

    def save_project(self, project: Project) -> None: ...

    def directory(self) -> Directory: ...

    def save_directory(self, state: Directory) -> None: ...

    def save_card(self, card: Card, position: int) -> None:
        """The event at this position has changed it."""

    def note_dependencies(self, card: Card, dependencies: Iterable[str]) -> None: ...

    def note_congestion(self, project: Project, position: int) -> None:
        """The project's full lanes, or the card that it is landing, changed at this position."""


class Board(State, Protocol):
    """State, with the indexes that decisions need."""

    def dependents(self, card_id: str) -> Iterable[Card]:
        """The cards that depend on it, or ever have."""

    def has_card(self, card_id: str) -> bool: ...

    def next_number(self) -> int: ...

    def keyed(self, project_id: str, key: str) -> Card | None: ...

    def titled(self, project_id: str, title: str) -> Card | None:
        """The latest card on the board with this title."""

    def in_status(self, project_id: str, statuses: Collection[Status]) -> list[Card]: ...

    def heads(self, project_id: str) -> list[Card]:
        """The first card of each of the project's queues."""


def fold(board: State, facts: Iterable[tuple[int, str, int, str, Event]]) -> None:
    """Applies events, each with its position, stream, time and actor. Every view comes from this loop."""
    load, save, handler_of = board.card, board.save_card, HANDLERS.get
    loaded = None
    for position, stream, at, actor, event in facts:
        kind = type(event)
        handler = handler_of(kind)
        if handler is None:
            _fold_other(board, position, stream, at, actor, event)
            continue
        if type(event) is cards.CardCreated:
            card, loaded = new_card(stream, event, at, actor), stream
        elif stream != loaded:
            card, loaded = load(stream), stream
        handler(card, event, at, actor, position)
        card.version += 1
        if kind is not cards.WorktreeCleared:
            card.updated_at = at
        if kind in _LINKING:
            added_one = kind is cards.ChildAdded or kind is cards.CardSuperseded
            board.note_dependencies(card, card.depends_on[-1:] if added_one else card.depends_on)
        lane = lane_of(card)
        if lane is not card.lane or kind in _TALLIED:
            _tally(board, card, lane, event, at, position)
        save(card, position)


def _fold_other(board: State, position: int, stream: str, at: int, actor: str, event: Event) -> None:
    if stream == directory.STREAM:
        state = board.directory()
        evolve_directory(state, event, at, actor)
        board.save_directory(state)
        return
    if isinstance(event, projects.ProjectConfigured) and not board.has_project(stream):
        project = Project(id=stream, config=event.config, created_at=at, created_by=actor)
    else:
        project = board.project(stream)
    evolve_project(project, event, at, position)
    board.save_project(project)
    full = frozenset(filter(project.is_full, Lane))
    if full != project.full:
        project.full = full
        board.note_congestion(project, position)


_LINKING = {cards.CardCreated, cards.ChildAdded, cards.CardSuperseded, edits.DependenciesChanged}
_TALLIED = {
    cards.RunDispatched,
    cards.RunEnded,
    cards.CardFailed,
    cards.CardLanded,
    cards.CardTaken,
    cards.CardReleased,
}


def _tally(board: State, card: Card, lane: Lane | None, event: Event, at: int, position: int) -> None:
    project = board.project(card.project_id)
    full, landing_card = project.full, project.landing_card
    if lane is not card.lane:
        if card.lane is not None:
            project.count(card.lane, -1)
        if lane is not None:
            project.count(lane, 1)
        card.lane = lane
    if type(event) is cards.RunDispatched:
        if event.stage is Stage.LAND:
            project.landing_card = card.id
    elif type(event) is cards.RunEnded:
        if landing_card == card.id:
            project.landing_card = None
        add_spending(project, event.usage, at)
    elif type(event) is cards.CardFailed:
        # Cards that collide are no sign of an outage.
        if not (card.repair and card.repair.conflict):
            project.failed_in_a_row[card.ran_with] = project.failed_in_a_row.get(card.ran_with, 0) + 1
    elif project.failed_in_a_row and _went_as_far_as_it_can(project, card, event):
        for agent in (card.built_with, card.ran_with):
            project.failed_in_a_row.pop(agent, None)
    if project.pilot:
        _tally_pilot(project.pilot, card, event)
    board.save_project(project)
    if project.full is not full or project.landing_card != landing_card:
        board.note_congestion(project, position)


def _tally_pilot(pilot: Pilot, card: Card, event: Event) -> None:
    match event:
        case cards.CardTaken():
            pilot.held += (card.id,)
            again = pilot.set_aside.pop(card.id, None) is not None or card.id in pilot.built
            pilot.built = tuple(built for built in pilot.built if built != card.id)
            pilot.attempted += not card.errand and not again
            if card.id != pilot.errand:
                pilot.advice = None
        case cards.CardReleased():
            pilot.held = tuple(held for held in pilot.held if held != card.id)
            if card.step > Step.IMPLEMENT and not (card.errand or card.done or card.failed):
                pilot.built += (card.id,)
        case cards.RunEnded(usage=usage) if card.ran_piloted:
            pilot.usage += usage


def _went_as_far_as_it_can(project: Project, card: Card, event: Event) -> bool:
    if isinstance(event, cards.SpecWritten | cards.WorkSubmitted):
        return gate_of(project, queue_for(card, card.grip)) is Gate.HUMAN
    return isinstance(event, cards.CardLanded)
