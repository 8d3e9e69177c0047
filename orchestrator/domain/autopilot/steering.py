"""The autopilot's loop, a decision at a time: settle what it holds, take a card, or ask what is next."""

from events import autopilot, cards
from events.autopilot import Ending
from events.event import Event
from events.tracking import Errand, NextAction
from events.values import Outage, Stage, Status
from orchestrator.domain.assignment import agent_of, needs_a_worker
from orchestrator.domain.autopilot import errands, lifetime, selection
from orchestrator.domain.card import Card, Lane, Step
from orchestrator.domain.decision import AUTOPILOT, Decision
from orchestrator.domain.filing import add_card
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_for, queue_of
from orchestrator.domain.waits import Cause, Wait, first_line, wait_of

_PASSES = {
    Cause.WORKER,
    Cause.RETRY,
    Cause.PLANNING,
    Cause.IMPLEMENTATION,
    Cause.LANDING_TURN,
    Cause.RATE_LIMIT,
}
_ERRANDS = {NextAction.DESIGN: Stage.DESIGN, NextAction.POLISH: Stage.POLISH, NextAction.ALIGN: Stage.ALIGN}


def steer(decision: Decision, project: Project) -> bool:
    """Makes at most one decision, and gives whether it did."""
    pilot = project.active_pilot
    if pilot is None:
        return False
    position = decision.position
    _Helm(decision, project, pilot).turn()
    return decision.position != position


class _Helm:
    def __init__(self, decision: Decision, project: Project, pilot: Pilot) -> None:
        self.decision, self.board = decision, decision.board
        self.project, self.pilot, self.terms = project, pilot, pilot.terms

    def turn(self) -> None:
        pilot, terms = self.pilot, self.terms
        if terms.until_at is not None and self.decision.now >= terms.until_at and not pilot.past_deadline:
            return self._decide(autopilot.DeadlinePassed())
        held = [self.board.card(card_id) for card_id in pilot.held]
        if any(self._settle(card) for card in held):
            return None
        if pilot.past_deadline:
            return None if held else self._stop(Ending.UNTIL, "reached the time given by --until")
        # A card that is held and could start has first call on the slot that another would be taken for.
        if pilot.errand or any(queue_of(card) and not self._wait(card, taken=True) for card in held):
            return None
        return self._run(held) if terms.command == "run" else self._one_card(held)

    def _run(self, held: list[Card]) -> None:
        pilot, terms = self.pilot, self.terms
        if pilot.epics_to_review:
            epic = self.board.card(pilot.epics_to_review[0])
            scope = epic.tracking.spec_id if epic.tracking and epic.tracking.spec_id else epic.name
            return self._send(errands.errand_for(terms, Stage.REVIEW, scope, epic.id), "the epic is complete")
        every = terms.review_every if terms.auto_align else 0
        if every and pilot.cycles // every > pilot.aligned_at // every:
            return self._send(errands.errand_for(terms, Stage.ALIGN), f"{pilot.cycles} cycles are complete")
        if pilot.cycles_left is not None and pilot.cycles_left <= 0:
            return None if held else self._stop(Ending.MAX_CYCLES, f"reached max cycles ({terms.max_cycles})")
        if len(held) >= terms.jobs:
            return None
        free = selection.candidates(self.board, self.project, pilot.focus)
        card = next((card for card in free if not self._wait(card, taken=True)), None)
        if pilot.advice:
            return self._follow(pilot.advice, one_is_ready=card is not None)
        if card:
            return self._take(card)
        if held or self._others_are_moving(free):
            return None
        position = self.decision.position
        lifetime.take_back_orphans(self.decision, self.project, terms)
        if self.decision.position == position:
            self._send(errands.errand_for(terms, Stage.CHECK), "no card is ready")
        return None

    def _one_card(self, held: list[Card]) -> None:
        """`helix build`, or a steering command and its errand."""
        card = self.board.card(self.terms.card)
        if held:
            return None
        if card.done:
            return self._stop(Ending.FINISHED, f"{card.label} is done")
        taken = selection.is_free(card)
        wait = self._wait(card, taken=taken)
        if taken and wait is None:
            return self._take(card)
        if wait is None or self._passes(card, wait):
            return None
        return self._stop(Ending.BLOCKED, f"{card.label}: {wait.text}")

    def _settle(self, card: Card) -> bool:
        """Lets go of a card that is done, or that can go no further without a person."""
        if card.run:
            return False
        wait = self._wait(card)
        if wait and self._passes(card, wait):
            queue = queue_for(card, card.grip)
            if (
                not self.pilot.past_deadline
                or card.step is Step.LAND
                or not needs_a_worker(self.project, queue)
            ):
                return False
            lifetime.release(self.decision, card, "the time given by --until has come")
            return True
        reported, why = card.reported, wait.text if wait else "done"
        lifetime.release(self.decision, card, why)
        if card.errand:
            self._end_errand(card, card.errand, reported, wait)
        elif wait:
            self._decide(autopilot.BuildSetAside(card.id, why, built=card.step > Step.IMPLEMENT))
        elif card.landed:
            self._complete(card)
        return True

    def _complete(self, card: Card) -> None:
        self._decide(autopilot.CycleCompleted(card.id))
        while card.parent and (card := self.board.card(card.parent)).done and card.is_epic:
            left = self.pilot.cycles_left
            self._decide(autopilot.EpicCompleted(card.id, counted=left is None or left > 0))

    def _end_errand(self, card: Card, errand: Errand, reported: bool, wait: Wait | None) -> None:
        if not reported or card.failed:
            cause = first_line(card.error) if card.failed else wait.text if wait else "it was closed by hand"
            blocked = wait and not card.failed and self._outage(card, wait) in (None, Outage.FAILING)
            ending = Ending.BLOCKED if blocked and wait and wait.cause is not Cause.PAUSED else Ending.ERROR
            return self._stop(ending, f"{errand.stage} {'failed' if card.failed else 'cannot run'}: {cause}")
        result = card.reports[-1].result
        action = NextAction(result["next_action"]) if errand.stage is Stage.CHECK else None
        self._decide(
            autopilot.ErrandEnded(card.id, errand.stage, errand.subject, action, result.get("reason", ""))
        )
        if self.terms.card and errand.stage is Stage.EXPERIMENT and not card.work:
            self._stop(Ending.FINISHED, "the iteration is over")
        return None

    def _follow(self, advice: autopilot.ErrandEnded, *, one_is_ready: bool) -> None:
        action = advice.next_action
        assert action
        again = action in self.pilot.followed and not (action is NextAction.BUILD and one_is_ready)
        stage = _ERRANDS.get(action) if action is not NextAction.ALIGN or self.terms.auto_align else None
        if (stage or action is NextAction.BUILD) and not again:
            self._decide(autopilot.AdviceFollowed(action))
            if stage:
                self._send(errands.errand_for(self.terms, stage), f"check returned {action}", advice.reason)
            return None
        if action in (NextAction.STOP, NextAction.BUILD) and (waiting := self._at_gates()):
            detail = f"{waiting} for a person, and nothing else can move"
            return self._stop(Ending.CHECK, detail, NextAction.GUIDANCE)
        if again:
            detail = f"check returned {action} again with no card built in between: {advice.reason}"
            return self._stop(Ending.NO_PROGRESS, detail, action)
        return self._stop(Ending.CHECK, advice.reason, action)

    def _at_gates(self) -> str:
        reviews = self._in_review()
        return (
            f"{len(reviews)} cards wait"
            if len(reviews) > 1
            else f"{reviews[0].label} waits"
            if reviews
            else ""
        )

    def _in_review(self) -> list[Card]:
        return self.board.in_status(self.project.id, (Status.SPEC_REVIEW, Status.IMPLEMENTATION_REVIEW))

    def _others_are_moving(self, free: list[Card]) -> bool:
        """A card that the service itself runs may be what the next one depends on."""
        counts = self.project.counts
        if counts[Lane.PLANNING] or counts[Lane.IMPLEMENTATION] or self.project.landing_card:
            return True
        if any(card.run or card.retry_at for card in self._in_review()):
            return True
        return any((wait := self._wait(card, taken=True)) and self._passes(card, wait) for card in free)

    def _take(self, card: Card) -> None:
        pilot = self.pilot
        if self.terms.command == "run" and card.parent != pilot.focus and not self._focus_is_under_way():
            epic = card.parent if card.parent and self.board.card(card.parent).is_epic else ""
            if epic != pilot.focus:
                self._decide(autopilot.EpicFocused(epic))
        self.decision.record(card, [cards.CardTaken(pilot.id, pilot.grip)], AUTOPILOT, self.decision.last)

    def _focus_is_under_way(self) -> bool:
        focus = self.pilot.focus
        return bool(focus) and any(self.board.card(card).parent == focus for card in self.pilot.held)

    def _send(self, errand: Errand, why: str, description: str = "") -> None:
        draft = errands.draft_for(errand, description[:10_000].replace("\0", ""))
        card = add_card(self.decision, self.project, draft, AUTOPILOT, cause=self.decision.last)
        self._decide(autopilot.ErrandSent(card.id, errand.stage, why))
        self.decision.record(
            card, [cards.CardTaken(self.pilot.id, self.pilot.grip)], AUTOPILOT, self.decision.last
        )

    def _wait(self, card: Card, *, taken: bool = False) -> Wait | None:
        if taken:
            return selection.wait_if_taken(self.project, card, self.pilot.grip)
        return wait_of(card, self.project, lambda other: self.board.card(other).name)

    def _outage(self, card: Card, wait: Wait) -> Outage | None:
        pause = self.project.agent_pauses.get(agent_of(self.project, queue_for(card, self.pilot.grip)))
        return pause.cause.outage if pause and wait.cause is Cause.AGENT_PAUSED else None

    def _passes(self, card: Card, wait: Wait) -> bool:
        """Whether the wait ends with nobody's help."""
        if wait.cause is not Cause.AGENT_PAUSED:
            return wait.cause in _PASSES
        pause = self.project.agent_pauses[agent_of(self.project, queue_for(card, self.pilot.grip))]
        return pause.cause.outage is Outage.PROVIDER or pause.trial_run is not None

    def _decide(self, event: Event) -> None:
        self.decision.record(self.project, [event], AUTOPILOT, self.decision.last)

    def _stop(self, ending: Ending, detail: str, next_action: NextAction | None = None) -> None:
        lifetime.stop(self.decision, self.project, ending, detail, next_action)
