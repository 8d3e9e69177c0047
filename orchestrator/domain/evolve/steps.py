"""The changes of state that several events share."""

from orchestrator.domain.card import STAGES, Card, Phase, Step

KEPT_NOTICES = 5


def enter(card: Card, step: Step, at: int) -> None:
    leave_gate(card, at)
    card.step, card.since, card.waited_ms = step, at, {}
    card.hold = card.moved_to = None
    card.failed = card.proposed = False
    if step not in STAGES:
        card.gate_since = at


def leave_gate(card: Card, at: int) -> None:
    if card.gate_since is not None:
        card.phase.review_ms += at - card.gate_since
        card.gate_since = None


def fresh_attempts(card: Card) -> None:
    card.attempt, card.failures, card.repairs = 1, 0, 0


def wait_ended(card: Card, kind: str, at: int) -> None:
    card.waited_ms[kind] = card.waited_ms.get(kind, 0) + at - card.since
    card.since = at


def post_notice(card: Card, text: str) -> None:
    card.notices = (*(other for other in card.notices if other != text), text)[-KEPT_NOTICES:]


def halt(card: Card) -> None:
    if card.run:
        card.run.stopping = True
    card.retry_at = card.blocked = None
    card.retrying, card.over_budget = False, ""


def finish(card: Card, at: int) -> None:
    leave_gate(card, at)
    card.done_at = card.since = at
    card.released = card.shelved = card.proposed = False
    card.hold = card.moved_to = None
    card.stale_tree = card.stale_tree or (card.begun and not card.holds_worktree)
    phase: Phase = card.phase
    if phase.started_at is not None:
        phase.completed_at = at
