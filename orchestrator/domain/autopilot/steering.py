"""The autopilot's loop, a decision at a time: settle what it holds, take a card, or ask what is next."""

from collections.abc import Iterator

from events import autopilot, cards
from events.autopilot import Ending
from events.event import Event
from events.tracking import Errand, NextAction
from events.values import Outage, Stage
from orchestrator.domain.assignment import needs_a_worker
from orchestrator.domain.autopilot import errands, lifetime, patience, selection
from orchestrator.domain.card import Card, Step
from orchestrator.domain.decision import AUTOPILOT, Decision
from orchestrator.domain.filing import add_card
from orchestrator.domain.pilot import Pilot
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_for, queue_of
from orchestrator.domain.reviews import request_review
from orchestrator.domain.waits import Cause, Wait, first_line

BUILDS_FOLLOWED = 3
"""With no cycle completed in between. A check that files a new card each time could else go on for ever."""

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
        if pilot.errand or any(queue_of(card) and self._could_start(card) for card in held):
            return None
        return self._run(held) if terms.command == "run" else self._one_card(held)

    def _run(self, held: list[Card]) -> None:
        pilot, terms = self.pilot, self.terms
        # A build that it let go of may have landed all the same, after a kill or an approval.
        if landed := next((card for card in map(self.board.card, pilot.built) if card.landed), None):
            return self._complete(landed)
        if pilot.epics_to_review and terms.auto_review:
            epic = self.board.card(pilot.epics_to_review[0])
            scope = epic.tracking.spec_id if epic.tracking and epic.tracking.spec_id else epic.name
            return self._send(errands.errand_for(terms, Stage.REVIEW, scope, epic.id), "the epic is complete")
        every = terms.review_every if terms.auto_align else 0
        if every and pilot.cycles // every > pilot.aligned_at // every:
            return self._send(errands.errand_for(terms, Stage.ALIGN), f"{pilot.cycles} cycles are complete")
        if len(held) >= terms.jobs:
            return None
        spent = pilot.cycles_left is not None and pilot.cycles_left <= 0
        # A build that is already counted may still be finished.
        free = (
            filter(selection.is_free, map(self.board.card, pilot.built))
            if spent
            else selection.candidates(self.board, self.project, pilot.focus)
        )
        card = next(filter(self._could_start, free), None)
        if pilot.advice and not spent and not (card and self._is_news_to(pilot.advice, card)):
            return self._follow(pilot.advice, one_is_ready=card is not None)
        if card:
            return self._take(card)
        if held:
            return None
        if spent:
            return self._at_max_cycles()
        return None if patience.awaited(self.board, self.project, pilot) else self._find_work()

    def _at_max_cycles(self) -> None:
        """After a kill, a counted build may be in the last moments of a run that was told to end."""
        if not any(self.board.card(card_id).run for card_id in self.pilot.built):
            self._stop(Ending.MAX_CYCLES, f"reached max cycles ({self.terms.max_cycles})")

    def _find_work(self) -> None:
        if lifetime.take_back_orphans(self.decision, self.project, self.terms):
            return
        if self.pilot.focus:
            self._decide(autopilot.EpicFocused(""))
        self._send(errands.errand_for(self.terms, Stage.CHECK), "no card is ready")

    def _one_card(self, held: list[Card]) -> None:
        """`helix build`, or a steering command and its errand."""
        card = self.board.card(self.terms.card)
        if held:
            return None
        if card.done:
            return self._stop(Ending.FINISHED, f"{card.label} is done")
        wait = self._wait(card)
        # An errand that was never held would outlive its command, for a later run to spend on.
        if selection.is_free(card) and (wait is None or (card.errand and not card.work)):
            return self._take(card)
        if wait is None or patience.awaited(self.board, self.project, self.pilot):
            return None
        return self._stop(Ending.BLOCKED, f"{card.label}: {wait.text}")

    def _settle(self, card: Card) -> bool:
        """Lets go of a card that is done, or that can go no further without a person."""
        if card.run:
            return False
        wait = self._wait(card)
        if wait and patience.passes(self.project, card, wait, self.pilot.grip):
            needs_an_agent = card.step is not Step.LAND and needs_a_worker(
                self.project, queue_for(card, card.grip)
            )
            if too_late := self.pilot.past_deadline and needs_an_agent:
                lifetime.release(self.decision, card, "the time given by --until has come")
            return too_late
        why = wait.text if wait else "done"
        lifetime.release(self.decision, card, why)
        if card.errand and card.id in (self.pilot.errand, self.terms.card):
            self._end_errand(card, card.errand, wait)
        elif wait:
            self._decide(autopilot.BuildSetAside(card.id, why, built=card.id in self.pilot.built))
        elif card.landed and not card.errand:
            self._complete(card)
        return True

    def _complete(self, card: Card) -> None:
        self._decide(autopilot.CycleCompleted(card.id))
        # Of the cards that landed in one batch, the last to be counted completes their epic.
        uncounted = (
            other for other in map(self.board.card, self.pilot.held + self.pilot.built) if other.landed
        )
        later = {epic for other in uncounted if not other.errand for epic in self._epics_closed_by(other)}
        for epic in self._epics_closed_by(card):
            if epic not in later:
                left = self.pilot.cycles_left
                self._decide(autopilot.EpicCompleted(epic, counted=left is None or left > 0))

    def _epics_closed_by(self, card: Card) -> Iterator[str]:
        landed_at = card.done_at
        while card.parent and (card := self.board.card(card.parent)).done_at == landed_at and card.is_epic:
            yield card.id

    def _end_errand(self, card: Card, errand: Errand, wait: Wait | None) -> None:
        if card.failed:
            return self._stop(Ending.ERROR, f"{errand.stage} failed: {first_line(card.error)}")
        if not card.reported and not card.work:
            pause = wait and patience.pause_behind(self.project, card, wait, self.pilot.grip)
            broken = (
                pause.cause.outage is not Outage.FAILING if pause else not wait or wait.cause is Cause.PAUSED
            )
            cause = wait.text if wait else "it was closed by hand"
            return self._stop(
                Ending.ERROR if broken else Ending.BLOCKED, f"{errand.stage} cannot run: {cause}"
            )
        self._decide(errands.ending_of(card))
        if self.terms.card and errand.stage is Stage.EXPERIMENT and not card.work:
            self._stop(Ending.FINISHED, "the iteration is over")
        return None

    def _is_news_to(self, advice: autopilot.ErrandEnded, card: Card) -> bool:
        """The check was asked because no card was ready, so it knows only of those that it filed."""
        return card.number < self.board.card(advice.card).number or not card.created_by.startswith("agent:")

    def _follow(self, advice: autopilot.ErrandEnded, *, one_is_ready: bool) -> None:
        action = advice.next_action
        assert action
        build = action is NextAction.BUILD
        again = self.pilot.followed.count(action) >= (BUILDS_FOLLOWED if build and one_is_ready else 1)
        if (
            not one_is_ready
            and (again or build or action is NextAction.STOP)
            and (waiting := self._at_gates())
        ):
            detail = f"{waiting} for a person, and nothing else can move"
            return self._stop(Ending.CHECK, detail, NextAction.GUIDANCE)
        if again:
            detail = f"check returned {action} again with no card built in between: {advice.reason}"
            return self._stop(Ending.NO_PROGRESS, detail, action)
        stage = _ERRANDS.get(action) if action is not NextAction.ALIGN or self.terms.auto_align else None
        if not stage and not build:
            return self._stop(Ending.CHECK, advice.reason, action)
        self._decide(autopilot.AdviceFollowed(action))
        if stage:
            self._send(errands.errand_for(self.terms, stage), f"check returned {action}", advice.reason)
        return None

    def _at_gates(self) -> str:
        waiting = [card for card in patience.in_review(self.board, self.project) if not card.closes_itself]
        if len(waiting) > 1:
            return f"{len(waiting)} cards wait"
        return f"{waiting[0].label} waits" if waiting else ""

    def _take(self, card: Card) -> None:
        pilot = self.pilot
        if self.terms.command == "run" and card.parent != pilot.focus and not self._focus_is_under_way():
            epic = card.parent if card.parent and self.board.card(card.parent).is_epic else ""
            if epic != pilot.focus:
                self._decide(autopilot.EpicFocused(epic))
        self._hold(card)
        if card.step is Step.WORK_GATE and not card.review_due:
            self.decision.record(card, request_review(self.project, card), AUTOPILOT, self.decision.last)

    def _focus_is_under_way(self) -> bool:
        focus = self.pilot.focus
        return bool(focus) and any(self.board.card(card).parent == focus for card in self.pilot.held)

    def _send(self, errand: Errand, why: str, description: str = "") -> None:
        draft = errands.draft_for(errand, description[:10_000].replace("\0", ""))
        card = add_card(self.decision, self.project, draft, AUTOPILOT, cause=self.decision.last)
        self._decide(autopilot.ErrandSent(card.id, errand.stage, why))
        self._hold(card)

    def _hold(self, card: Card) -> None:
        taken = cards.CardTaken(self.pilot.id, self.pilot.grip)
        self.decision.record(card, [taken], AUTOPILOT, self.decision.last)

    def _could_start(self, card: Card) -> bool:
        return selection.wait_if_taken(self.project, card, self.pilot.grip) is None

    def _wait(self, card: Card) -> Wait | None:
        return patience.wait_under(self.board, self.project, card, self.pilot.grip)

    def _decide(self, event: Event) -> None:
        self.decision.record(self.project, [event], AUTOPILOT, self.decision.last)

    def _stop(self, ending: Ending, detail: str, next_action: NextAction | None = None) -> None:
        lifetime.stop(self.decision, self.project, ending, detail, next_action)
