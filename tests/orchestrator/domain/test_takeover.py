import random
from contextlib import suppress

import pytest

from events import cards, takeovers
from events.config import Ssh
from events.errors import HelixError
from events.values import Outcome, Spec, Stage, Status
from orchestrator.domain import commands, takeover
from orchestrator.domain.takeover import Left
from tests.orchestrator.domain.story import AUTO, EVIDENCE, Story

AS_FOUND = Left(("work",), EVIDENCE[Stage.IMPLEMENT])
CHANGED = Left(("theirs",), cards.WorkSubmitted("theirs", "base", "message"))


def take(story, name):
    story.tell(name, takeover.open_card, story.board.project("p"), "opn")
    if story[name].run:
        story.end(name, Outcome.STOPPED)
    story.tell(name, lambda _: [takeovers.WorktreeOpened("branch", ("work",))])


def leave(story, name, left):
    story.tell(name, takeover.hand_back, "opn", left)


def at_the_work_gate():
    story = Story()
    story.add("a", just_do_it=True)
    story.succeed("a")
    return story


def test_it_frees_its_slot_and_goes_on_with_no_attempt_lost():
    story = Story(limits={"implementation": 1})
    story.add("a", "b", just_do_it=True)
    take(story, "a")
    assert story.running() == ["b"]
    story.start("a")
    story.succeed("b")
    assert story.running() == [] and "Waiting for user to hand it back" in story.reason("a")
    leave(story, "a", CHANGED)
    assert (story["a"].run.attempt, story["a"].notes[-1].text) == (1, takeover.CARRY_ON)


@pytest.mark.parametrize(("left", "running"), [(Left(("work",)), []), (CHANGED, ["a"])])
def test_a_look_at_a_backlog_card_starts_nothing_and_work_on_it_does(left, running):
    story = Story()
    story.add("a", start=False)
    take(story, "a")
    leave(story, "a", left)
    assert story.running() == running


@pytest.mark.parametrize(
    ("left", "stage"), [(AS_FOUND, Stage.LAND), (CHANGED, None), (Left(("base",)), Stage.IMPLEMENT)]
)
def test_an_approval_holds_only_for_the_work_that_got_it(left, stage):
    story = at_the_work_gate()
    take(story, "a")
    story.approve("a")
    assert story.running() == []
    leave(story, "a", left)
    assert (story["a"].run and story["a"].run.stage) == stage


def test_a_move_to_review_submits_work_but_never_skips_the_spec():
    story = Story()
    story.add("quick", just_do_it=True)
    story.add("planned")
    for name in ("quick", "planned"):
        take(story, name)
        story.tell(name, commands.move, Status.IMPLEMENTATION_REVIEW)
        leave(story, name, CHANGED)
    assert (story.status("quick"), story["quick"].work) == (Status.IMPLEMENTATION_REVIEW, CHANGED.work)
    assert (story["planned"].run.stage, story["planned"].work) == (Stage.SPEC, None)


def test_a_spec_by_hand_meets_its_gate():
    story = Story()
    story.add("a", start=False)
    take(story, "a")
    leave(story, "a", Left(("work",), spec=Spec("r", "d", "t")))
    assert story.status("a") is Status.SPEC_REVIEW


def test_a_failed_card_is_tried_again_only_if_something_changed():
    story = Story()
    story.add("a", just_do_it=True)
    story.fail("a", times=4)
    for left, status in ((AS_FOUND, Status.IMPLEMENTATION_FAILED), (CHANGED, Status.IMPLEMENTATION)):
        take(story, "a")
        leave(story, "a", left)
        assert story.status("a") is status


def test_a_stop_outlasts_it_and_so_does_work_that_cannot_be_committed():
    story = at_the_work_gate()
    take(story, "a")
    story.approve("a")
    story.tell("a", commands.stop)
    story.configure(approvals=AUTO)
    leave(story, "a", CHANGED)
    story.add("b", just_do_it=True)
    take(story, "b")
    leave(story, "b", Left(problem="The disk is full"))
    assert story.running() == [] and story["b"].notices == ("The disk is full",)


def test_a_look_gives_a_card_no_lead_over_more_urgent_ones():
    story = Story(limits={"planning": 1}, auto_start=True)
    story.add("running", "looked at", start=False)
    story.add("started")
    take(story, "looked at")
    leave(story, "looked at", Left(("work",)))
    story.succeed("running")
    assert story.running() == ["started"]


def test_a_card_that_is_landing_or_done_is_refused():
    story = at_the_work_gate()
    story.approve("a")
    with pytest.raises(HelixError, match="is landing"):
        take(story, "a")
    story.succeed("a")
    with pytest.raises(HelixError, match="no worktree to open"):
        take(story, "a")


def test_a_card_of_an_ssh_project_never_runs_unattended():
    story = Story(repositories=(), ssh=Ssh("box", "~"), auto_start=True)
    story.add("a", start=False)
    with pytest.raises(HelixError, match="is on box"):
        story.start("a")
    assert story.reason("a") == "Waiting for a person to open it: nothing runs unattended on box"


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_nothing_runs_on_an_opened_card_and_no_unapproved_work_lands(seed):
    dice, story = random.Random(seed), Story(auto_start=True)
    story.add("a", "b", start=False)
    deeds = [
        lambda name: take(story, name),
        lambda name: leave(story, name, dice.choice([AS_FOUND, CHANGED, Left(problem="No")])),
        lambda name: story[name].run and not story[name].run.stopping and story.succeed(name),
        lambda name: story[name].run and story.end(name, Outcome.STOPPED),
        lambda name: story[name].step in (1, 3) and story.approve(name),
        lambda name: story.start(name),
        lambda name: story.tell(name, commands.move, dice.choice(list(Status))),
        lambda name: story.tell(name, lambda card: [] if card.opened else [cards.WorktreeCleared()]),
    ]
    for _ in range(300):
        with suppress(HelixError):
            dice.choices(deeds, [2, 4, 6, 1, 4, 2, 1, 2])[0](dice.choice("ab"))
    opened, approved = set(), set()
    for recorded in story.log:
        match recorded.event:
            case takeovers.CardOpened():
                opened.add(recorded.stream)
            case takeovers.CardHandedBack():
                opened.remove(recorded.stream)
            case cards.WorkApproved():
                approved.add(recorded.stream)
            case cards.WorkSubmitted():
                approved.discard(recorded.stream)
            case cards.RunDispatched(stage=stage):
                assert recorded.stream not in opened
                assert stage is not Stage.LAND or recorded.stream in approved
