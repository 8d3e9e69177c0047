"""What follows when a run ends: the next step, a retry, a failure or a pause."""

from msgspec import Struct, structs

from events import cards
from events.event import Event
from events.values import Outcome, Stage
from orchestrator.domain import pauses, reviews
from orchestrator.domain.batches import Ride, land_rider
from orchestrator.domain.card import Card, Step
from orchestrator.domain.decision import AUTOPILOT, SCHEDULER, Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import Revision, file_proposals
from orchestrator.domain.project import Project

ATTEMPTS = 4
REPAIRS = 4
FIRST_BACKOFF_MS = 5000


class Ending(Struct, frozen=True):
    """A worker's report. `result` is the evidence of a success, or what a landing came to."""

    ended: cards.RunEnded
    result: Event | None = None
    resets_at: int | None = None
    wait_ms: int | None = None
    """For an interruption that would only recur if the run were dispatched again at once."""
    work: cards.WorkSubmitted | None = None
    """The documents that an errand wrote, beside the report that is its `result`."""
    proposals: tuple[Draft, ...] = ()
    revisions: tuple[Revision, ...] = ()
    rides: tuple[Ride, ...] = ()
    """The other cards that a landing put on the base."""


def claim(card: Card, run_id: str, worker: str) -> list[Event]:
    """Nothing for a duplicate job, or for a run that was called off."""
    run = card.run
    return [cards.RunClaimed(run_id, worker)] if run and run.id == run_id and not run.worker else []


def end_run(
    decision: Decision, card: Card, ending: Ending, actor: str, backoff_ms: int | None = None
) -> bool:
    """False, with nothing recorded, for the result of a run that is not the card's current one."""
    run, ended, result = card.run, ending.ended, ending.result
    if run is None or run.id != ended.run_id:
        return False
    # Once the base has moved, the landing is a fact, whoever has asked to stop it.
    if run.stopping and not isinstance(result, cards.CardLanded):
        ended, result = structs.replace(ended, outcome=Outcome.STOPPED, detail=""), None
    decision.record(card, [ended, result] if result else [ended], actor, run.position)
    for ride in ending.rides:
        land_rider(decision, card, ride)
    project = decision.board.project(card.project_id)
    if card.grip and project.pilot and project.pilot.terms.backoff_ms is not None:
        backoff_ms = project.pilot.terms.backoff_ms
    if not run.stopping:
        decision.record(card, _next_attempt(card, ending, decision.now, backoff_ms), SCHEDULER, decision.last)
        _act_on_result(decision, project, card, ending, actor)
    if run.stage is not Stage.LAND:
        events = pauses.after_run(project, run, ended, ending.resets_at, decision.now)
        decision.record(project, events, SCHEDULER, decision.last)
    decision.record(project, pauses.after_failure(project, card, decision.now), SCHEDULER, decision.last)
    return True


def out_of_repairs(last: cards.LandingRejected) -> cards.CardFailed:
    return cards.CardFailed(f"{last.problem}, after {REPAIRS} repairs\n{last.output}".strip())


def _act_on_result(decision: Decision, project: Project, card: Card, ending: Ending, actor: str) -> None:
    match ending.result:
        case cards.WorkSubmitted():
            decision.record(card, reviews.request_review(project, card), AUTOPILOT, decision.last)
        case cards.ReviewReported() as review:
            reviews.act_on_review(decision, card, review, actor)
        case cards.StageReported() if not card.reported:
            return
        case cards.StageReported() if card.errand and card.errand.stage is Stage.EXPERIMENT:
            decision.record(card, [cards.CardStopped()], AUTOPILOT, decision.last)
        case cards.StageReported():
            decision.record(card, [ending.work or cards.CardClosed()], actor, decision.last)
    file_proposals(decision, card, ending.proposals, ending.revisions, actor, piloted=card.ran_piloted)


def _next_attempt(card: Card, ending: Ending, now: int, backoff_ms: int | None) -> list[Event]:
    if isinstance(ending.result, cards.LandingRejected) and card.repairs >= REPAIRS:
        return [out_of_repairs(ending.result)]
    if ending.ended.outcome is Outcome.FAILED:
        repairing = card.repair and card.step is Step.IMPLEMENT
        if card.failures >= ATTEMPTS or (repairing and card.repairs >= REPAIRS):
            review = card.step in (Step.SPEC_GATE, Step.WORK_GATE)
            return [cards.CardFailed("Its reviewer gave no verdict. " * review + ending.ended.detail)]
        wait_ms = FIRST_BACKOFF_MS * 2 ** (card.failures - 1) if backoff_ms is None else backoff_ms
        return [cards.RetryScheduled(now + wait_ms)]
    return [] if ending.wait_ms is None else [cards.RetryScheduled(now + ending.wait_ms, ending.ended.detail)]
