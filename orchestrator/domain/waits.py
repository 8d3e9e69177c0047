"""Why a card waits. The scheduler places cards with these same checks, so a reason cannot be untrue."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from events.config import Gate
from events.values import Outage, Stage
from orchestrator.domain.assignment import agent_of, gate_of, needs_a_review
from orchestrator.domain.card import STAGES, Card, Hold, Lane, Step
from orchestrator.domain.project import AgentPause, Project
from orchestrator.domain.queues import Entry, Queue, Standing, queue_of
from orchestrator.domain.times import stamp
from orchestrator.domain.wording import clipped


class Cause(StrEnum):
    DEPENDENCY = "dependency"
    PLANNING = "planning"
    REVIEW = "review"
    LANDING_LANE = "landing"
    IMPLEMENTATION = "implementation"
    WORKER = "worker"
    RETRY = "retry"
    RATE_LIMIT = "rate_limit"
    AGENT_PAUSED = "agent_paused"
    PAUSED = "paused"
    BUDGET = "budget"
    LANDING_TURN = "landing_turn"
    CHECKOUT = "checkout"
    RED_BASE = "red_base"
    PULL_REQUEST = "pull_request"
    CONFIGURATION = "configuration"
    HELD = "held"
    BY_HAND = "by_hand"
    TAKEN_OVER = "taken_over"
    QUESTION = "question"
    GATE = "gate"
    FAILED = "failed"
    ARCHIVED = "archived"
    NOT_STARTED = "not_started"
    # Only the present has these, so no replay gives them.
    NO_SERVICE = "no_service"
    NO_HOST = "no_host"
    NO_REDIS = "no_redis"
    NO_STORE = "no_store"


NOT_QUEUED = {Cause.GATE, Cause.FAILED, Cause.NOT_STARTED, Cause.ARCHIVED}
"""Such a card is not trying to run, and its status says why: it has no `queue_reason`."""


class Wait(Struct, frozen=True):
    cause: Cause
    text: str
    lane: Lane | None = None


WORKER = Wait(Cause.WORKER, "Waiting for a worker")
_NOT_STARTED = Wait(Cause.NOT_STARTED, "In the backlog: nobody has started it, and auto-start is off")
_RELEASED = Wait(Cause.HELD, "Waiting for `helix run`, or for a person to start it: its autopilot run ended")
_UNREVIEWED = Wait(Cause.GATE, "Waiting for `helix run` to review it, or for a person to approve it")
_GATES = {
    Step.SPEC_GATE: Wait(Cause.GATE, "Waiting for a person to approve its spec"),
    Step.WORK_GATE: Wait(Cause.GATE, "Waiting for a person to approve its implementation"),
}
_OUTAGES = {
    Outage.PROVIDER: "its provider or the network failed",
    Outage.LOGIN: "its login does not work",
    Outage.MISSING_CLI: "its program is missing",
    Outage.SANDBOX: "its sandbox does not work",
    Outage.FAILING: "three cards in a row failed",
}


def blocker(project: Project, queue: Queue) -> Wait | None:
    """What holds back every card in a queue. None means that the first may go, given a worker."""
    if queue.step not in STAGES and not needs_a_review(project, queue):
        return _at_the_gate(project, queue)
    if not queue.grip and queue.standing & Standing.RELEASED and queue.step is not Step.LAND:
        return _RELEASED
    if ssh := project.config.ssh:
        return Wait(Cause.BY_HAND, f"Waiting for a person to open it: nothing runs unattended on {ssh.host}")
    if not queue.grip and queue.entry is Entry.BACKLOG and not project.config.auto_start:
        return _NOT_STARTED
    if not project.config.repositories:
        return Wait(Cause.CONFIGURATION, "Waiting for a repository: the project has none")
    if project.pause:
        return Wait(Cause.PAUSED, f"Waiting for the project to be resumed: {project.pause.reason}")
    if queue.step is Step.LAND:
        busy = project.landing_card is not None
        return Wait(Cause.LANDING_TURN, "Waiting for a landing: another card is landing") if busy else None
    agent = agent_of(project, queue)
    if project.config.agent(agent) is None:
        return Wait(Cause.CONFIGURATION, f'Waiting for agent "{agent}": the project no longer has it')
    pause = project.agent_pauses.get(agent)
    if pause and not pause.trial_due:
        return agent_wait(pause)
    if over := project.over_budget:
        return Wait(
            Cause.BUDGET, f"Waiting for the daily budget ({over.detail}) to renew at {stamp(over.renews_at)}"
        )
    for lane in _lanes_needed(queue):
        if lane in project.full:
            return Wait(Cause(lane), f"Waiting for {lane} capacity (limit {project.limit(lane)})", lane)
    return None


def _at_the_gate(project: Project, queue: Queue) -> Wait | None:
    if gate_of(project, queue) is Gate.HUMAN:
        wait = _GATES[queue.step]
        escalated = queue.standing & Standing.ESCALATED
        return Wait(Cause.GATE, f"{wait.text}: the reviewing agent rejected it twice") if escalated else wait
    return _UNREVIEWED if queue.standing & Standing.REVIEW_DUE else None


def _lanes_needed(queue: Queue) -> list[Lane]:
    if queue.step not in STAGES or queue.standing & Standing.ERRAND:
        return []
    lanes = [] if queue.entry is Entry.ADMITTED else [Lane.REVIEW, Lane.LANDING]
    if queue.step is Step.SPEC:
        return [Lane.PLANNING, *lanes]
    return lanes if queue.grip and queue.grip.own_limit else [*lanes, Lane.IMPLEMENTATION]


def agent_wait(pause: AgentPause) -> Wait:
    cause = pause.cause
    if cause.resets_at:
        then = f"resumes at {stamp(cause.resets_at)}"
    elif pause.wake_at:
        then = f"next trial run at {stamp(pause.wake_at)}"
    else:
        then = "a trial run is under way" if pause.trial_run else "the next run is a trial"
    if cause.outage is Outage.RATE_LIMIT:
        text = f"Waiting for a rate limit on {cause.agent} to lift ({then}): {first_line(cause.detail)}"
        return Wait(Cause.RATE_LIMIT, text)
    text = f"Waiting for agent {cause.agent}, paused because {_OUTAGES[cause.outage]} ({then})"
    return Wait(Cause.AGENT_PAUSED, f"{text}: {first_line(cause.detail)}")


def wait_of(
    card: Card, project: Project, name_of: Callable[[str], str], *, wanted: bool = False
) -> Wait | None:
    """None for a card that is done, or whose agent is at work. `wanted` takes it as started."""
    if queue := queue_of(card):
        return blocker(project, queue) or WORKER
    run = card.run
    if card.done:
        return None
    if card.archived:
        return Wait(Cause.ARCHIVED, f"{'Deleted' if card.deleted else 'Archived'} before it was done")
    if opening := card.opened:
        who = opening.by.removeprefix("user:")
        return Wait(
            Cause.TAKEN_OVER, f"Waiting for {who} to hand it back: they opened it at {stamp(opening.at)}"
        )
    if card.closes_itself and card.unmet and not run:
        return _dependency(card, name_of)
    if card.hold is Hold.ASKED:
        return Wait(Cause.QUESTION, f"Waiting for an answer to its question: {first_line(card.question)}")
    if card.hold:
        return Wait(Cause.HELD, f"Waiting for a person to start it: {_held(card)}")
    if run and run.stopping:
        return Wait(Cause.WORKER, "Waiting for a worker to end its last run")
    if run and not run.worker:
        return WORKER
    if run:
        landing = run.stage is Stage.LAND
        return Wait(Cause.LANDING_TURN, "Waiting for its landing to finish") if landing else None
    if card.failed:
        return Wait(Cause.FAILED, f"Failed: {first_line(card.error)}")
    if card.unmet:
        wanted = wanted or card.started or bool(card.tracking) or project.config.auto_start
        return _dependency(card, name_of) if wanted else _NOT_STARTED
    if card.retry_at is not None:
        after = f" after: {first_line(card.error)}" if card.error else ""
        return Wait(Cause.RETRY, f"Waiting for a retry at {stamp(card.retry_at)}{after}")
    if card.proposed:
        awaited = "; and of ".join(
            f"{pull.label}: {pull.detail}" for pull in card.pulls if pull.state == "open"
        )
        return Wait(Cause.PULL_REQUEST, f"Waiting for the merge of {awaited}")
    if card.blocked:
        cause = Cause.RED_BASE if card.blocked.red else Cause.CHECKOUT
        return Wait(cause, f"Waiting for a landing: {card.blocked.detail}")
    return Wait(Cause.BUDGET, f"Waiting for a larger card budget: it has used {card.over_budget}")


def _dependency(card: Card, name_of: Callable[[str], str]) -> Wait:
    more = f" and {len(card.unmet) - 1} more" if len(card.unmet) > 1 else ""
    return Wait(Cause.DEPENDENCY, f'Waiting for dependency "{name_of(card.unmet[0])}"{more}')


def _held(card: Card) -> str:
    if card.hold is Hold.MOVED:
        return f"{card.held_by} moved it to {card.moved_to} by hand, which launches nothing"
    if card.hold is Hold.CLOSED:
        closed = " and ".join(pull.label for pull in card.pulls if pull.state == "closed")
        return f"its {closed} was closed unmerged, and a start opens another"
    if card.hold is Hold.INELIGIBLE:
        return "it is marked as not eligible for execution"
    if card.hold is Hold.CHILDLESS:
        return "it is an epic with no cards under it yet"
    return f"{card.held_by} {card.hold} it"


def first_line(text: str) -> str:
    return clipped(text.strip().partition("\n")[0], 300)
