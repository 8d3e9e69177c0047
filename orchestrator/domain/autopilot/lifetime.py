"""How an autopilot run begins and ends."""

from events import autopilot, cards, projects
from events.autopilot import Ending
from events.errors import HelixError
from events.tracking import NextAction, Terms
from events.values import Stage, Status
from orchestrator.domain.autopilot import errands
from orchestrator.domain.card import Card, Hold
from orchestrator.domain.decision import AUTOPILOT, Decision
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import Project

WORKING = (
    Status.QUEUED_SPEC_GENERATION,
    Status.SPEC_GENERATION,
    Status.QUEUED_IMPLEMENTATION,
    Status.IMPLEMENTATION_QUEUED,
    Status.IMPLEMENTATION,
)


def begin(decision: Decision, project: Project, pilot_id: str, terms: Terms, pid: int, actor: str) -> Pilot:
    if active := project.active_pilot:
        raise HelixError(
            f"`helix {active.terms.command}` is already at work on this project (process {active.pid})",
            "follow it with `helix status`, or end that process",
        )
    last = project.last_run
    resumes = terms.command == "run" and bool(
        last and last.stopped and last.stopped.ending is Ending.INTERRUPTED
    )
    decision.record(project, [autopilot.AutopilotStarted(pilot_id, terms, pid, resumes)], actor)
    # Someone is here now, and may well have mended what paused an agent.
    waiting = [name for name, pause in project.agent_pauses.items() if pause.wake_at and pause.cause.trial_at]
    decision.record(project, map(projects.TrialDue, waiting), AUTOPILOT, decision.last)
    assert project.pilot
    if terms.command == "run":
        take_back_orphans(decision, project, terms)
    return project.pilot


def take_back_orphans(decision: Decision, project: Project, terms: Terms) -> list[Card]:
    orphans = [
        card
        for card in decision.board.in_status(project.id, WORKING)
        if card.hold is Hold.MOVED and not card.run and decision.now - card.since >= terms.orphan_ms
    ]
    for card in orphans:
        decision.record(card, [cards.CardStarted()], AUTOPILOT, decision.last)
    return orphans


def release(decision: Decision, card: Card, why: str) -> None:
    """An errand with nothing to land is of no use to a later run, unless it is an experiment."""
    decision.record(card, [cards.CardReleased(why)], AUTOPILOT, decision.last)
    if card.errand and not card.work and not card.done:
        if card.errand.stage is not Stage.EXPERIMENT:
            decision.record(card, [cards.CardClosed()], AUTOPILOT, decision.last)
        elif not card.hold:
            decision.record(card, [cards.CardStopped()], AUTOPILOT, decision.last)


def stop(
    decision: Decision, project: Project, ending: Ending, detail: str, next_action: NextAction | None = None
) -> None:
    if not (pilot := project.active_pilot):
        return
    for card_id in pilot.held:
        card = decision.board.card(card_id)
        release(decision, card, detail)
        # Its documents are written and need only land, so a resumed run must not ask for them again.
        if card_id == pilot.errand and card.work:
            decision.record(project, [errands.ending_of(card)], AUTOPILOT, decision.last)
    decision.record(
        project, [autopilot.AutopilotStopped(ending, detail, next_action)], AUTOPILOT, decision.last
    )
