"""How results, verdicts and landings change a card."""

from events import cards
from events.values import Stage
from orchestrator.domain.actors import SCHEDULER
from orchestrator.domain.card import Card, Step, Verdict
from orchestrator.domain.evolve.registry import on
from orchestrator.domain.evolve.steps import enter, finish, fresh_attempts, halt, post_notice, wait_ended


@on
def _spec_written(card: Card, event: cards.SpecWritten, at: int, actor: str, position: int) -> None:
    card.spec = event.spec
    enter(card, Step.SPEC_GATE, at)


@on
def _spec_approved(card: Card, event: cards.SpecApproved, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.SPEC, True, actor, at, event.comments), Step.IMPLEMENT)
    card.spec_phase.completed_at = at
    card.work_phase.started_at = card.work_phase.started_at or at


@on
def _spec_rejected(card: Card, event: cards.SpecRejected, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.SPEC, False, actor, at, event.comments, event.changes), Step.SPEC)


@on
def _work_submitted(card: Card, event: cards.WorkSubmitted, at: int, actor: str, position: int) -> None:
    card.work, card.prepared, card.review_due = event, None, False
    enter(card, Step.WORK_GATE, at)


@on
def _work_approved(card: Card, event: cards.WorkApproved, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.IMPLEMENT, True, actor, at, event.comments), Step.LAND)


@on
def _work_rejected(card: Card, event: cards.WorkRejected, at: int, actor: str, position: int) -> None:
    _judged(card, Verdict(Stage.IMPLEMENT, False, actor, at, event.comments, event.changes), Step.IMPLEMENT)
    card.repair = None


@on
def _flaked(card: Card, event: cards.VerifyFlaked, at: int, actor: str, position: int) -> None:
    post_notice(card, f"The check is flaky: {event.problem}, and then passed on the same files")


@on
def _prepared(card: Card, event: cards.LandingPrepared, at: int, actor: str, position: int) -> None:
    card.prepared = event


@on
def _landing_rejected(card: Card, event: cards.LandingRejected, at: int, actor: str, position: int) -> None:
    card.repair, card.failures = event, 0
    enter(card, Step.IMPLEMENT, at)


@on
def _blocked(card: Card, event: cards.LandingBlocked, at: int, actor: str, position: int) -> None:
    card.blocked = event


@on
def _unblocked(card: Card, event: cards.LandingUnblocked, at: int, actor: str, position: int) -> None:
    wait_ended(card, "red_base" if card.blocked and card.blocked.red else "checkout", at)
    card.blocked = None


@on
def _landed(card: Card, event: cards.CardLanded, at: int, actor: str, position: int) -> None:
    card.landed = cards.LandingPrepared(event.commit, event.parent, event.parts)
    card.prepared = card.repair = None
    finish(card, at)


@on
def _cleared(card: Card, event: cards.WorktreeCleared, at: int, actor: str, position: int) -> None:
    card.stale_tree = False
    if kept := event.kept:
        card.kept_refs += tuple(ref for ref in kept if ref not in card.kept_refs)


def _judged(card: Card, verdict: Verdict, then: Step) -> None:
    halt(card)
    card.verdicts += (verdict,)
    card.review_due, card.failures, card.error = False, 0, ""
    card.released = card.released and verdict.by == SCHEDULER
    enter(card, then, verdict.at)
    card.from_gate = verdict.stage is Stage.SPEC
    if then is not Step.LAND:
        fresh_attempts(card)
