"""Why one card is where it is, followed down to the root. Every reason comes from the scheduler's checks."""

from collections import deque

from events.values import Stage
from orchestrator.domain import upkeep
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.naming import landed_commit
from orchestrator.domain.queues import queue_of, rank_of
from orchestrator.domain.remedies import BY_ITSELF, SERVE, Remedy, free_a_slot, remedy_for
from orchestrator.domain.status import status_of
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Cause, Wait, blocker
from orchestrator.operations.engine import AUTOPILOT_ONLY
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json, wait_now
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

FURTHEST_PLACE = 1000
MOST_DEPENDENCIES_FOLLOWED = 5000
MOST_HOLDERS_DESCRIBED = 20


@shared
def explain(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        return Inquiry(board, call.engine.trouble(), call.engine.clock()).explain(find_card(board, card))


class Inquiry:
    def __init__(self, board: SqlBoard, trouble: Wait | None, now: int) -> None:
        self.board, self.trouble, self.now = board, trouble, now
        self.no_service = trouble is not None and trouble.cause is Cause.NO_SERVICE

    def wait(self, card: Card) -> Wait | None:
        return wait_now(self.board, card, self.trouble)

    def brief(self, card: Card) -> Json:
        wait = self.wait(card)
        since = self._since(card, wait)
        remedy = remedy_for(card, wait.cause) if wait else BY_ITSELF
        return {
            "id": card.id,
            "number": card.number,
            "name": card.name,
            "status": status_of(card),
            "cause": wait and wait.cause,
            "reason": wait.text if wait else self._on_its_way(card),
            "since": stamp(since),
            "seconds": max(self.now - since, 0) / 1000,
            "next_step": remedy.command if remedy.needs_a_person else None,
        }

    def _on_its_way(self, card: Card) -> str:
        branches = upkeep.holding(self.board.project(card.project_id), card)
        return ". ".join([_not_waiting(card), *map(upkeep.standing, branches)])

    def explain(self, card: Card) -> Json:
        wait = self.wait(card)
        chain = self._down_to_the_root(card) if wait and wait.cause is Cause.DEPENDENCY else []
        root = chain[-1] if chain else card
        root_wait = self.wait(root)
        holders, place = self._holders(root, root_wait), self._place(root, root_wait)
        remedy = self._remedy(root, root_wait, holders, place)
        if root.deleted:
            remedy = _without(root, [card, *chain][-2])
        lane_holders = [holder.id for holder in holders] if wait and wait.lane else []
        return self.brief(card) | {
            "blocked_by": [] if card.done else list(card.unmet) or lane_holders,
            "place": place if root is card else None,
            "chain": [self.brief(dependency) for dependency in chain],
            "held": root_wait
            and (root_wait.lane or ("workers" if root_wait.cause is Cause.WORKER else "landing turn")),
            "holders": [self.brief(holder) for holder in holders[:MOST_HOLDERS_DESCRIBED]],
            "holder_count": len(holders),
            "advice": "" if card.done else remedy.advice,
            "next_step": remedy.command,
            "service_running": not self.no_service,
        }

    def _since(self, card: Card, wait: Wait | None) -> int:
        """A card in the backlog has waited only since the project began to pull from it."""
        if card.started or card.hold or not wait or wait.cause is Cause.NOT_STARTED:
            return card.since
        return max(card.since, self.board.project(card.project_id).auto_start_since)

    def _down_to_the_root(self, card: Card) -> list[Card]:
        """The way to the nearest dependency that needs a person, or else to the nearest that is moving."""
        waiting_one: dict[str, Card] = dict.fromkeys(card.unmet, card)
        frontier = deque(card.unmet)
        root, at_root = self.board.card(card.unmet[0]), False
        for _ in range(MOST_DEPENDENCIES_FOLLOWED):
            if not frontier:
                break
            dependency = self.board.card(frontier.popleft())
            wait = self.wait(dependency)
            if wait and wait.cause is Cause.DEPENDENCY:
                unseen = [other for other in dependency.unmet if other not in waiting_one]
                waiting_one |= dict.fromkeys(unseen, dependency)
                frontier += unseen
            elif wait and remedy_for(dependency, wait.cause).needs_a_person:
                root = dependency
                break
            elif not at_root:
                root, at_root = dependency, True
        chain = [root]
        while (waiting := waiting_one[chain[-1].id]) is not card:
            chain.append(waiting)
        return chain[::-1]

    def _holders(self, card: Card, wait: Wait | None) -> list[Card]:
        if wait is None or card.run:
            return []
        if wait.lane:
            return queries.holders(self.board, card.project_id, wait.lane)
        if wait.cause is Cause.WORKER:
            landing = STAGES.get(card.step) is Stage.LAND
            running = (
                other
                for other in queries.with_runs(self.board)
                if self.board.may_see_project(other.project_id)
            )
            return [other for other in running if other.run and (other.run.stage is Stage.LAND) == landing]
        landing_card = self.board.project(card.project_id).landing_card
        return [self.board.card(landing_card)] if wait.cause is Cause.LANDING_TURN and landing_card else []

    def _place(self, card: Card, wait: Wait | None) -> int | None:
        """Among the cards that wait for the same thing."""
        queue = queue_of(card)
        if queue is None or queue.step not in STAGES or (wait and wait.cause is Cause.NOT_STARTED):
            return None
        project = self.board.project(card.project_id)
        held_by = blocker(project, queue)
        others = filter(None, map(queue_of, self.board.heads(project.id)))
        rivals = [other for other in others if other.step in STAGES and blocker(project, other) == held_by]
        return queries.cards_ahead(self.board, project.id, rivals, rank_of(card), FURTHEST_PLACE) + 1

    def _remedy(self, card: Card, wait: Wait | None, holders: list[Card], place: int | None) -> Remedy:
        remedy = remedy_for(card, wait.cause) if wait else BY_ITSELF
        if wait and wait.cause is Cause.RED_BASE and self.no_service:
            return Remedy("That was at the last try. Mend the base or `verify`, then:", SERVE.command)
        if wait and wait.cause is Cause.CHECKOUT and self.no_service:
            return Remedy(
                "That was at the last try. Commit, stash or move what is in the way, then:", SERVE.command
            )
        red = (holder for holder in holders if holder.blocked and holder.blocked.red)
        if wait and wait.cause is Cause.LANDING_LANE and (stuck := next(red, None)):
            advice = f"#{stuck.number} holds the lane, and waits for a red base. If this card mends that:"
            return Remedy(advice, remedy.command)
        if remedy.needs_a_person or card.done:
            return remedy
        if self.no_service and not (card.grip and self.trouble is AUTOPILOT_ONLY):
            return SERVE
        trouble = self.trouble if self.trouble and self.trouble.cause is not Cause.NO_HOST else None
        if trouble and wait and wait.cause in (Cause.PLANNING, Cause.IMPLEMENTATION):
            return remedy_for(card, trouble.cause)
        agents = [
            h for h in holders if not h.hold and not h.done and STAGES.get(h.step) not in (None, Stage.LAND)
        ]
        if remedy.command or not agents:
            return remedy
        if place != 1:
            return Remedy("It starts when the cards ahead of it have had their turn.", needs_a_person=False)
        return free_a_slot(max(agents, key=lambda holder: holder.since))


def _without(deleted: Card, dependent: Card) -> Remedy:
    others = ",".join(other for other in dependent.depends_on if other != deleted.id)
    command = f"helix spectask update {dependent.id} --depends-on '{others}'"
    return Remedy("It cannot come back, so drop the dependency on it.", command)


def _not_waiting(card: Card) -> str:
    if card.landed:
        return f"Done: it landed as {landed_commit(card.landed)[:12]}"
    if card.done and card.closes_itself and not card.unmet:
        return f"Done: {card.superseded_by or 'the cards under it'} did its work"
    if card.done and card.reported:
        return "Done: the stage gave its result"
    if card.run is None or card.done:
        return "Done: a person closed it, with no landing of ours"
    doing = f"{card.run.agent} is at work" if card.run.launched_at else "its worktree is being set up"
    return f"Running: {doing} ({card.run.stage}, attempt {card.run.attempt})"
