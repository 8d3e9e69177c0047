"""Adding cards: one that someone asks for, and those that a run proposes."""

import hashlib
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from events import cards
from events.autopilot import BuildSetAside
from events.errors import HelixError
from events.event import Event
from events.tracking import Finding, Origin, Tracking
from events.values import Priority
from orchestrator.domain import bounds, commands
from orchestrator.domain.actors import AUTOPILOT
from orchestrator.domain.board import Board
from orchestrator.domain.card import Card, title_key
from orchestrator.domain.decision import Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.project import Project

MOST_PROPOSALS = 200
GENERATIONS_FOLLOWED = 2


class Revision(Struct, frozen=True):
    """A change that a stage proposes to a card that has not begun. Cards are named by id or title."""

    card: str
    title: str = ""
    description: str = ""
    priority: Priority | None = None
    merge_into: str = ""


def add_card(
    decision: Decision,
    project: Project,
    draft: Draft,
    actor: str,
    *,
    number: int | None = None,
    dependencies: Sequence[Card] = (),
    proposed: bool = False,
    cause: int | None = None,
) -> Card:
    board = decision.board
    parent = board.card(draft.tracking.parent) if draft.tracking and draft.tracking.parent else None
    if parent and parent.project_id != project.id:
        raise HelixError(f"the parent must be in the same project: {parent.id} is not")
    if parent and reaches(board, dependencies, parent):
        raise HelixError(f"circular dependency detected: {parent.label} waits for its children")
    created = commands.create(project, draft, number or board.next_number(), dependencies, proposed=proposed)
    card_id = decision.new_id("spt")
    position = decision.append(card_id, 1, project.id, created, actor, cause)
    if parent:
        decision.record(parent, [cards.ChildAdded(card_id)], actor, position)
    return board.card(card_id)


def reaches(board: Board, start: Sequence[Card], target: Card) -> bool:
    """Whether one of these cards is the target, or depends on it, however indirectly."""
    seen = {card.id for card in start}
    frontier = list(seen)
    while frontier and target.id not in seen:
        unseen = set(board.card(frontier.pop()).depends_on) - seen
        seen |= unseen
        frontier += unseen
    return target.id in seen


def supersede(board: Board, card: Card, by: Card) -> list[Event]:
    if card.project_id != by.project_id:
        raise HelixError(f"{by.id} is in another project, so it cannot supersede {card.id}")
    if reaches(board, [by], card):
        raise HelixError(f"circular dependency detected: {by.label} waits for {card.label}")
    return [] if card.done else [cards.CardSuperseded(by.id, by.done)]


def draft_of(finding: Finding, about: Card | None) -> Draft:
    """Its key makes the same finding a duplicate, but not another that happens to have the same title."""
    digest = hashlib.sha256(f"{title_key(finding.title)}\n{finding.description.strip()}".encode()).hexdigest()
    source = f"\n\nFound in the review of card {about.label}." if about else ""
    return Draft(
        finding.title,
        finding.description + source,
        key=f"finding:{digest[:32]}",
        priority=Priority(finding.severity.value),
        type="bug",
        labels=("helix", "phase:build", "review-finding"),
    )


def file_proposals(
    decision: Decision,
    by: Card,
    drafts: Sequence[Draft],
    revisions: Sequence[Revision],
    actor: str,
    *,
    piloted: bool,
) -> None:
    """Outside the autopilot, and past the generations that it follows, a proposed card waits for a person."""
    if not drafts and not revisions:
        return
    board, cause = decision.board, decision.last
    project = board.project(by.project_id)
    generation = _generation_after(board, by)
    created, duplicates = [], 0
    for draft in _in_order([_tidy(draft) for draft in drafts[:MOST_PROPOSALS] if draft.title.strip()]):
        # A finding that comes back after its fix is news, and no duplicate.
        while draft.key and (twin := board.keyed(project.id, draft.key)) and (twin.done or twin.id == by.id):
            draft = replace(draft, key=draft.key + "+")
        if board.keyed(project.id, draft.key) if draft.key else board.titled(project.id, draft.title):
            duplicates += 1
            continue
        dependencies = [found for name in draft.depends_on if (found := _named(board, project, name))]
        # What was proposed builds on the proposer's work, so that must land first.
        dependencies += [by] if by.work and not by.done else []
        tracking = replace(draft.tracking or Tracking(Origin.FILED), generation=generation)
        parent = _named(board, project, tracking.parent)
        tracking = replace(
            tracking, parent=parent.id if parent and not reaches(board, dependencies, parent) else ""
        )
        if piloted:
            draft = replace(draft, tracking=tracking, just_do_it=True)
        held = not piloted or generation > GENERATIONS_FOLLOWED
        card = add_card(
            decision, project, draft, actor, dependencies=dependencies, proposed=held, cause=cause
        )
        created.append(card.id)
        if held and piloted and project.active_pilot:
            why = f"it is a finding more than {GENERATIONS_FOLLOWED} generations deep"
            decision.record(project, [BuildSetAside(card.id, why, built=False)], AUTOPILOT, decision.last)
    changed, merged = _revise(decision, project, revisions[:MOST_PROPOSALS], actor, cause)
    decision.record(by, [cards.CardsFiled(tuple(created), changed, merged, duplicates)], actor, cause)


def _generation_after(board: Board, by: Card) -> int:
    if by.errand:
        children = board.card(by.errand.subject).children if by.errand.subject else ()
        return max((_generation_after(board, board.card(child)) for child in children), default=0)
    return (by.tracking.generation if by.tracking else 0) + 1


def _line(text: str) -> str:
    return " ".join(text.replace("\0", "").split())[: bounds.TITLE_CHARACTERS]


def _tidy(draft: Draft) -> Draft:
    """An agent's proposal is cut to size: refusing it would also lose the result that it came with."""
    return replace(
        draft, title=_line(draft.title) or "Untitled", description=bounds.cut(draft.description), agent=""
    )


def _in_order(drafts: list[Draft]) -> list[Draft]:
    """Each after those that it names. In a cycle, the names that point ahead are dropped."""
    places = {title_key(draft.title): place for place, draft in reversed(list(enumerate(drafts)))}
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(drafts)), ()))
    for place, draft in enumerate(drafts):
        names = (*draft.depends_on, draft.tracking.parent if draft.tracking else "")
        order.add(place, *(places[key] for key in map(title_key, names) if key in places))
    try:
        order.prepare()
    except CycleError:
        return drafts
    ready, ordered = set[int](), []
    while ready := ready | set(order.get_ready()):
        ready.remove(place := min(ready))
        ordered.append(drafts[place])
        order.done(place)
    return ordered


def _named(board: Board, project: Project, name: str) -> Card | None:
    if board.has_card(name):
        return card if (card := board.card(name)).project_id == project.id else None
    return board.titled(project.id, name) if name else None


def _revise(
    decision: Decision, project: Project, revisions: Sequence[Revision], actor: str, cause: int | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    board, changed, merged = decision.board, [], []
    for revision in revisions:
        card = _named(board, project, revision.card)
        if card is None or card.begun or card.done or not card.tracking:
            continue
        events: list[Event] = []
        wording = (_line(revision.title) or card.name, bounds.cut(revision.description) or card.description)
        if wording != (card.name, card.description):
            events.append(cards.CardReworded(*wording))
        if revision.priority and revision.priority is not card.priority:
            events.append(cards.CardReprioritized(revision.priority))
        changed += [card.id] if events else []
        into = _named(board, project, revision.merge_into)
        if into and not card.superseded_by and not reaches(board, [into], card):
            events += supersede(board, card, into)
            merged.append(card.id)
        decision.record(card, events, actor, cause)
    return tuple(changed), tuple(merged)
