"""How a run's events change its card."""

from events import cards
from events.values import Outcome, Stage
from orchestrator.domain.card import AGENT_STEPS, Card, Run, Shift
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import post_notice, wait_ended

# Python 3.11 takes as long to find an enum's member as to call a function, and most events come this way.
_SPEC, _REVIEW, _LAND, _SUCCEEDED = Stage.SPEC, Stage.REVIEW, Stage.LAND, Outcome.SUCCEEDED


@on
def _failed(card: Card, event: cards.CardFailed, at: int, actor: str, position: int) -> None:
    card.failed, card.error, card.moved_to = True, event.cause, None


@on
def _dispatched(card: Card, event: cards.RunDispatched, at: int, actor: str, position: int) -> None:
    card.run = Run(
        event.run_id,
        event.stage,
        event.attempt,
        event.agent,
        position,
        at,
        event.model,
        event.effort,
        event.host,
    )
    if card.step in AGENT_STEPS:
        card.host, card.roamed = event.host, card.roamed or bool(event.host)
    card.ran_with, card.ran_piloted = event.agent or card.ran_with, card.grip is not None
    if event.stage is not _REVIEW:
        card.built_with = event.agent or card.built_with
    if not card.started and not card.assignee and card.created_by.startswith("user:"):
        card.assignee = card.created_by.removeprefix("user:")
    card.started = card.begun = True
    card.moved_to = None
    card.from_gate, card.retrying = card.from_gate and event.stage is _SPEC, False
    card.since, card.waited_ms = at, {}
    phase = card.phase
    if phase.started_at is None:
        phase.started_at = at - sum(event.waited_ms.values())


@on
def _claimed(card: Card, event: cards.RunClaimed, at: int, actor: str, position: int) -> None:
    assert card.run
    card.run.worker, card.since, card.from_gate = event.worker, at, False


@on
def _launched(card: Card, event: cards.AgentLaunched, at: int, actor: str, position: int) -> None:
    assert card.run
    card.run.launched_at = at
    if card.begun and event.branch:
        agent = card.run.agent
        card.relieved, card.conversation = card.taken_over_from(agent), card.conversation_of(agent)
        card.branch, card.last_shift = event.branch, Shift(agent, event.run_id)


@on
def _notice(card: Card, event: cards.NoticePosted, at: int, actor: str, position: int) -> None:
    post_notice(card, event.text)


@on
def _run_ended(card: Card, event: cards.RunEnded, at: int, actor: str, position: int) -> None:
    run = card.run
    assert run
    card.run = None
    card.from_gate = card.from_gate and run.stage is not _SPEC
    if not run.stopping:
        card.since = at
    if card.moved_to and not card.hold:
        card.moved_to = None
    if event.usage.input_tokens or event.usage.output_tokens or event.usage.cost_usd is not None:
        card.usage += event.usage
    if not card.begun:  # It was reset under the run.
        return
    # A review at a gate has a conversation of its own, and its time is time at the gate.
    own_work = run.stage is not _LAND and (
        run.stage is not _REVIEW or (card.errand is not None and not card.work)
    )
    phase = card.phase
    if own_work:
        card.conversation = event.conversation or card.conversation
        phase.working_ms += event.agent_ms
        if run.launched_at is not None and not event.outage:
            card.relieved = None
    if event.outcome is _SUCCEEDED:
        card.failures, card.error = 0, ""
    elif event.outcome is Outcome.FAILED:
        card.failures, card.error = card.failures + 1, event.detail
    else:
        return
    if own_work:
        card.attempt += 1
        phase.attempts += 1
        card.repairs += card.repair is not None


@on
def _retry_scheduled(card: Card, event: cards.RetryScheduled, at: int, actor: str, position: int) -> None:
    card.retry_at, card.error = event.retry_at, event.why or card.error


@on
def _retry_due(card: Card, event: cards.RetryDue, at: int, actor: str, position: int) -> None:
    card.retry_at, card.retrying = None, True
    wait_ended(card, "retry", at)
