"""A story with an autopilot in it. A card's id is its title, and `succeed` ends whichever run it has."""

from events import cards
from events.autopilot import Ending
from events.tracking import Finding, Origin, Severity, Terms, Tracking
from events.values import Outcome, Priority, Stage
from orchestrator.domain import commands, runs
from orchestrator.domain.autopilot import errands, lifetime, patience
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from tests.orchestrator.domain.story import Story

DOCUMENTS = cards.WorkSubmitted("documents", "base", "message")


def finding(title, severity="high"):
    return Finding(title, "Details", Severity(severity))


class Flight(Story):
    @property
    def project(self):
        return self.board.project("p")

    @property
    def pilot(self):
        return self.project.pilot

    @property
    def stop(self):
        stopped = self.pilot.stopped
        return stopped and (stopped.ending, stopped.next_action)

    def triage(self, *names, after=(), priority="medium", type="task", **tracking):
        for name in names:
            known = Tracking(Origin.TRIAGED, **tracking)
            draft = Draft(name, priority=Priority(priority), type=type, just_do_it=True, tracking=known)
            with self.deciding() as decision:
                new_id, decision.new_id = decision.new_id, lambda _, name=name: name
                add_card(decision, self.project, draft, "user", dependencies=[self[o] for o in after])
                decision.new_id = new_id

    def fly(self, stage=None, **terms):
        """With a stage, it is that steering command."""
        with self.deciding() as decision:
            terms = {"agent": "first", "reviewer": "second"} | terms
            if stage:
                draft = errands.draft_for(errands.errand_for(Terms(**terms), stage))
                terms |= {"command": stage.value, "card": add_card(decision, self.project, draft, "user").id}
            lifetime.begin(decision, self.project, f"apl_{len(self.log)}", Terms(**terms), 1, "user")

    def kill(self):
        with self.deciding() as decision:
            lifetime.stop(decision, self.project, Ending.INTERRUPTED, "killed")
        for name in self.running():
            if self[name].run.stopping:
                self.end(name, Outcome.INTERRUPTED)

    def doing(self):
        """Each run's stage, and then its card's title unless it is the autopilot's own."""
        running = map(self.board.card, self.running())
        return [card.run.stage.value + ("" if card.errand else f" {card.name}") for card in running]

    def awaited(self):
        return patience.awaited(self.board, self.project, self.pilot)

    def titled(self, title):
        return self.board.titled("p", title)

    def move(self, name, status):
        self.tell(name, commands.move, commands.parse_status(status))

    def build(self, title, lines=1, files=1):
        self._finish(self.titled(title), cards.WorkSubmitted("work", "base", "message", lines, files))

    def review(self, title, *findings):
        assert self.titled(title).run.stage is Stage.REVIEW
        self._finish(self.titled(title), cards.ReviewReported(findings))

    def land(self, *titles):
        for title in titles:
            assert self.titled(title).run.stage is Stage.LAND
            self.succeed(self.titled(title).id)

    def complete(self, *titles):
        for title in titles:
            self.build(title)
            self.land(title)

    def answer(self, action, *titles):
        """The check's answer, and the cards that it proposes."""
        assert self.doing() == ["check"]
        self.report(*titles, next_action=action, reason="Because")

    def report(self, *titles, work=None, **result):
        (card,) = [self[name] for name in self.running() if self[name].errand]
        self._finish(card, cards.StageReported(result), work=work, proposals=tuple(map(Draft, titles)))
        return card.id

    def _finish(self, card, result, **more):
        ending = runs.Ending(cards.RunEnded(card.run.id, Outcome.SUCCEEDED), result, **more)
        with self.deciding() as decision:
            runs.end_run(decision, card, ending, f"agent:{card.run.agent}")
