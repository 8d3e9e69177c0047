"""Questions that the projections' indexes answer."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from events.rows import STREAMED
from events.values import Status
from orchestrator.domain.card import AGENT_STEPS, Card, Lane
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Queue, queue_of
from orchestrator.domain.room import Room
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS, CONGESTION, PROJECTS, Chore, decode_card, values_with

_c = CARDS.c
_STATUSES = set(Status)
_CARDS = sa.select(_c.id, _c.state)
_RUNS = (
    sa.select(_c.run_stage, _c.run_host, sa.func.count())
    .where(_c.run_stage.is_not(None))
    .group_by(_c.run_stage, _c.run_host)
)
_HELD = (
    sa.select(_c.project_id, sa.func.count())
    .where(_c.run_stage.is_not(None), _c.run_stage != "land")
    .group_by(_c.project_id)
)
# Steps along the index from each project to the next, however many cards wait in one.
_LANDERS = sa.text("""
    WITH RECURSIVE landers(id) AS (
        SELECT min(lands_in) FROM cards WHERE lands_in IS NOT NULL
        UNION ALL
        SELECT (SELECT min(lands_in) FROM cards WHERE lands_in > landers.id)
        FROM landers WHERE id IS NOT NULL)
    SELECT id FROM landers WHERE id IS NOT NULL
""")
_NEXT_WAKE = sa.select(
    sa.select(sa.func.min(_c.wake_at)).where(_c.wake_at.is_not(None)).scalar_subquery(),
    sa.select(sa.func.min(PROJECTS.c.wake_at)).scalar_subquery(),
)


def _cards(board: SqlBoard, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Card]:
    # Sorting here, not in SQL, leaves the planner on the index that the conditions were written for.
    return sorted(board.select(_CARDS.where(*conditions).limit(limit)), key=lambda card: card.number)


def projects(board: SqlBoard, *conditions: sa.ColumnElement[bool]) -> list[Project]:
    query = sa.select(PROJECTS.c.id).where(*conditions).order_by(PROJECTS.c.name)
    while board.hold(found := board.db.scalars(query).all()):
        pass
    return [board.project(project_id) for project_id in found]


def projects_named(board: SqlBoard, name: str) -> list[Project]:
    """At most one in each organisation."""
    board.hold_name(f"project {name}")
    return projects(board, PROJECTS.c.name == name)


def projects_in(board: SqlBoard, repository: str) -> list[Project]:
    board.hold_name(f"repository {repository}")
    return projects(board, PROJECTS.c.repository == repository)


def piloted(board: SqlBoard) -> list[Project]:
    return projects(board, PROJECTS.c.pilot_id.is_not(None))


def cards_of(board: SqlBoard, project_id: str, statuses: Collection[Status] = ()) -> list[Card]:
    return board.in_status(project_id, statuses or list(Status))


def every_card(board: SqlBoard, project_id: str) -> list[Card]:
    """Also those that are archived or deleted, and errands."""
    return _cards(board, _c.project_id == project_id)


def stream_cards(board: SqlBoard, project_id: str, shelves: Collection[str], sort: str) -> Iterator[Card]:
    """Reads no further than its caller does, so a page costs the same on any size of board."""
    order: dict[str, list[sa.SQLColumnExpression[int]]] = {
        "number": [_c.number],
        "created": [_c.number.desc()],
        "updated": [_c.updated_at.desc(), _c.number.desc()],
    }
    # With several statuses, the concatenation keeps the planner on the index that is already in order.
    status = _c.status if len(shelves) == 1 else _c.status + ""
    query = sa.select(_c.state).where(_c.project_id == project_id, status.in_(shelves)).order_by(*order[sort])
    with board.db.scalars(query, execution_options=STREAMED) as states:
        yield from map(decode_card, states)


def status_counts(board: SqlBoard, project_id: str) -> dict[Status, int]:
    query = sa.select(_c.status, sa.func.count()).where(_c.project_id == project_id).group_by(_c.status)
    return {Status(status): count for status, count in board.db.execute(query) if status in _STATUSES}


def card_numbered(board: SqlBoard, number: int) -> list[Card]:
    return _cards(board, _c.number == number)


def cards_beginning(board: SqlBoard, prefix: str, limit: int) -> list[Card]:
    return _cards(board, _c.id >= prefix, _c.id < prefix + "~", limit=limit)


def holders(board: SqlBoard, project_id: str, lane: Lane) -> list[Card]:
    return _cards(board, _c.project_id == project_id, _c.lane == lane)


def cards_ahead(board: SqlBoard, project_id: str, queues: Collection[Queue], rank: int, most: int) -> int:
    """How many cards of these queues come before a rank, counting no further than `most`."""
    keys = [queue.key for queue in queues]
    ahead = sa.select(_c.rank).where(_c.project_id == project_id, _c.queue.in_(keys), _c.rank < rank)
    return board.db.scalar(sa.select(sa.func.count()).select_from(ahead.limit(most).subquery())) or 0


def count_ready(board: SqlBoard, project_id: str) -> int:
    """The cards that an agent could begin or carry on, and that the autopilot does not hold."""
    heads = (queue_of(card) for card in board.heads(project_id) if card.listed)
    keys = [queue.key for queue in heads if queue and not queue.grip and queue.step in AGENT_STEPS]
    return (
        board.db.scalar(sa.select(sa.func.count()).where(_c.project_id == project_id, _c.queue.in_(keys)))
        or 0
    )


def with_runs(board: SqlBoard, host: str | None = None) -> list[Card]:
    return _cards(board, _c.run_stage.is_not(None), *([] if host is None else [_c.run_host == host]))


def running_in(board: SqlBoard, project_id: str) -> list[Card]:
    # The concatenation keeps the planner on the index of runs, and off those of all the project's cards.
    return _cards(board, _c.run_stage.is_not(None), _c.project_id + "" == project_id)


def needing(board: SqlBoard, chore: Chore, limit: int | None = None) -> list[Card]:
    return _cards(board, _c.chore.in_(values_with(chore)), limit=limit)


def free_workers(board: SqlBoard, workers: Room) -> Room:
    board.flush_cards()
    room = workers.less(board.db.execute(_RUNS).all())
    if room.away and max(room.agents, *room.away.values()) > 0:
        room.held = dict(board.db.execute(_HELD).all())
    return room


def landers(board: SqlBoard) -> set[str]:
    """The projects with a card in a queue to land."""
    board.flush_cards()
    return set(board.db.scalars(_LANDERS))


def next_wake(board: SqlBoard) -> int | None:
    return min(filter(None, board.db.execute(_NEXT_WAKE).one()), default=None)


def due(board: SqlBoard, now: int) -> tuple[list[Card], list[Project]]:
    return _cards(board, _c.wake_at <= now), projects(board, PROJECTS.c.wake_at <= now)


_CONGESTION_AT = (
    sa.select(CONGESTION.c.full, CONGESTION.c.landing_card)
    .where(CONGESTION.c.project_id == sa.bindparam("id"), CONGESTION.c.position <= sa.bindparam("position"))
    .order_by(CONGESTION.c.position.desc())
    .limit(1)
)


def congestion_at(board: SqlBoard, project_id: str, position: int) -> tuple[frozenset[Lane], str | None]:
    """The lanes that were full just after a position, and the card that was landing."""
    row = board.db.execute(_CONGESTION_AT, {"id": project_id, "position": position}).first()
    return (frozenset(map(Lane, row.full.split())), row.landing_card) if row else (frozenset(), None)
