"""The whole board at a glance: what needs a person, and what happened overnight."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from events import cards, log
from events.values import Usage
from orchestrator.domain import upkeep
from orchestrator.domain.card import Card
from orchestrator.domain.naming import landed_commit
from orchestrator.domain.project import Project
from orchestrator.domain.remedies import remedy_for
from orchestrator.domain.status import UNFINISHED
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Cause, first_line
from orchestrator.operations.moments import Moment
from orchestrator.operations.naming import find_projects
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, usage_view
from orchestrator.operations.why import Inquiry
from orchestrator.projections import queries

WORST_FIRST = (
    Cause.NO_SERVICE,
    Cause.NO_STORE,
    Cause.NO_REDIS,
    Cause.NO_HOST,
    Cause.CONFIGURATION,
    Cause.PAUSED,
    Cause.AGENT_PAUSED,
    Cause.BUDGET,
    Cause.FAILED,
    Cause.ARCHIVED,
    Cause.RED_BASE,
    Cause.CHECKOUT,
    Cause.QUESTION,
    Cause.GATE,
    Cause.PULL_REQUEST,
    Cause.TAKEN_OVER,
    Cause.HELD,
    Cause.BY_HAND,
    Cause.NOT_STARTED,
)
_ONE_CARD = (
    Cause.QUESTION,
    Cause.TAKEN_OVER,
    Cause.FAILED,
    Cause.RED_BASE,
    Cause.CHECKOUT,
    Cause.GATE,
    Cause.PULL_REQUEST,
    Cause.HELD,
)
MOST_COUNTED = 1000


@shared
def attention(call: Call, project: str | None = None) -> list[Json]:
    """All that needs a person, worst first."""
    with call.engine.read() as board:
        inquiry = Inquiry(board, call.engine.trouble(), call.engine.clock())
        found = find_projects(board, project, call.folder)
        return _worst_first(
            [item for one in found for item in _needs(inquiry, one, _open_cards(inquiry, one))]
        )


def _open_cards(inquiry: Inquiry, project: Project) -> list[Card]:
    return queries.cards_of(inquiry.board, project.id, UNFINISHED)


def _worst_first(items: list[Json]) -> list[Json]:
    return sorted(
        items, key=lambda item: (WORST_FIRST.index(item["cause"]), -item["holds_up"], -item["seconds"])
    )


def _needs(inquiry: Inquiry, project: Project, open_cards: list[Card]) -> Iterator[Json]:
    """A cause that holds many cards, such as a pause, is one item."""
    dependents: dict[str, list[Card]] = defaultdict(list)
    for card in open_cards:
        for dependency in card.unmet:
            dependents[dependency].append(card)
    groups: dict[tuple[Cause, str], list[Card]] = defaultdict(list)
    for card in open_cards:
        wait = inquiry.wait(card)
        if wait and inquiry.no_service and wait.cause in (Cause.RETRY, Cause.RATE_LIMIT):
            wait = inquiry.trouble
        if wait and remedy_for(card, wait.cause).needs_a_person:
            awaited = wait.cause is Cause.NOT_STARTED and any(other.started for other in dependents[card.id])
            alone = wait.cause in _ONE_CARD or card.over_budget or awaited
            groups[
                wait.cause, card.id if alone else "" if wait.cause is Cause.NO_SERVICE else wait.text
            ].append(card)
    for gone in (card for card in map(inquiry.board.card, list(dependents)) if card.archived):
        groups[Cause.ARCHIVED, gone.id].append(gone)
    for (cause, _), members in groups.items():
        first = min(members, key=lambda card: card.since)
        remedy = remedy_for(first, cause)
        item = inquiry.brief(first) | {
            "project": project.config.name,
            "cause": cause,
            "cards": len(members),
            "holds_up": _downstream(members, dependents),
            "advice": remedy.advice,
            "next_step": remedy.command,
        }
        yield (
            item | {"reason": inquiry.trouble.text} if inquiry.trouble and cause is Cause.NO_SERVICE else item
        )
    yield from _needs_of_branches(inquiry, project)


def _needs_of_branches(inquiry: Inquiry, project: Project) -> Iterator[Json]:
    """Each is named by its latest card, and dated by its first."""
    for branch in project.integrations:
        if need := upkeep.need_of(branch):
            latest = inquiry.brief(inquiry.board.card(branch.last_card)) if branch.last_card else {}
            since = branch.oldest_at or inquiry.now
            yield {key: latest.get(key) for key in _NAMING} | {
                "project": project.config.name,
                "cause": need.cause,
                "reason": need.reason,
                "since": stamp(since),
                "seconds": max(inquiry.now - since, 0) / 1000,
                "cards": branch.cards,
                "holds_up": 0,
                "advice": need.advice,
                "next_step": None,
            }


def _downstream(members: list[Card], dependents: dict[str, list[Card]]) -> int:
    seen = {card.id for card in members}
    frontier = list(seen)
    while frontier and len(seen) - len(members) < MOST_COUNTED:
        unseen = [other.id for other in dependents.get(frontier.pop(), ()) if other.id not in seen]
        seen.update(unseen)
        frontier += unseen
    return len(seen) - len(members)


@shared
def report(call: Call, since: Moment, project: str | None = None) -> list[Json]:
    """For each project: what landed and failed since then, what waits now, and what it all cost."""
    with call.engine.read() as board:
        inquiry = Inquiry(board, call.engine.trouble(), call.engine.clock())
        after = since.position_before(board.db)
        return [_report(inquiry, found, after) for found in find_projects(board, project, call.folder)]


def _report(inquiry: Inquiry, project: Project, after: int) -> Json:
    board = inquiry.board
    spent: dict[str, Usage] = defaultdict(Usage)
    landed: dict[str, Json] = {}
    failed: dict[str, Json] = {}
    runs = agent_ms = unpriced = 0
    types = ["RunEnded", "CardLanded", "CardFailed"]
    for recorded in log.read(board.db, after=after, project_id=project.id, types=types):
        match recorded.event:
            case cards.RunEnded(agent_ms=ms, usage=usage) if ms or usage.tokens:
                spent[recorded.stream] += usage
                runs, agent_ms = runs + 1, agent_ms + ms
                unpriced += usage.tokens if usage.cost_usd is None else 0
            case cards.CardLanded() as landing:
                landed[recorded.stream] = {"at": stamp(recorded.at), "commit": landed_commit(landing)}
            case cards.CardFailed(cause):
                failed[recorded.stream] = {"at": stamp(recorded.at), "cause": first_line(cause)}

    def entries(facts: dict[str, Json]) -> list[Json]:
        return [
            {key: value for key, value in inquiry.brief(card).items() if key in _NAMING}
            | facts[card.id]
            | {"usage": usage_view(spent.get(card.id, Usage()))}
            for card in board.cards(list(facts))
        ]

    open_cards = _open_cards(inquiry, project)
    causes = Counter(wait.cause.value if (wait := inquiry.wait(card)) else "" for card in open_cards)
    return {
        "project_id": project.id,
        "project": project.config.name,
        "landed": entries(landed),
        "failed": entries(failed),
        "branches": [
            {"name": b.label, "cards": b.cards, "url": b.pull.url or None, "reason": upkeep.standing(b)}
            for b in project.integrations
        ],
        "running": causes.pop("", 0),
        "waiting": dict(causes.most_common()),
        "needs_a_person": _worst_first(list(_needs(inquiry, project, open_cards))),
        "runs": runs,
        "agent_seconds": agent_ms / 1000,
        "usage": usage_view(sum(spent.values(), Usage())),
        "unpriced_tokens": unpriced,
    }


_NAMING = ("id", "number", "name", "status")
