"""What `board move` and a question do to a card."""

import random
from contextlib import suppress

import pytest

from events import in_card as events
from events.errors import HelixError
from events.values import Outcome, Stage, Status
from orchestrator.domain import commands, editing, in_card
from orchestrator.domain.card import Lane
from orchestrator.domain.drafts import Draft
from orchestrator.domain.in_card import Column
from tests.orchestrator.domain.story import AUTO, Story


def ask(story, name, text="Which one?"):
    story.end(name, Outcome.INTERRUPTED, events.QuestionAsked(text, story.now))


def hand_in(story, name, column):
    created = commands.create(
        story.board.project("p"), Draft(name), len(story.board.cards) + 1, [], proposed=True
    )
    with story.deciding() as decision:
        decision.append(name, 1, "p", created, "agent:first")
        decision.record(
            story[name], [events.CardHandedIn("a", True), *in_card.move(story[name], column)], "agent"
        )


@pytest.mark.parametrize("column", [Column.BACKLOG, Column.REVIEW])
def test_a_moved_run_goes_on_and_meets_its_gate(column):
    story = Story()
    story.add("a", just_do_it=True)
    story.tell("a", in_card.move, column)
    assert (in_card.column_of(story["a"]), story["a"].run.stopping) == (column, False)
    with pytest.raises(HelixError, match="no implementation to approve"):
        story.tell("a", commands.judge, commands.Step.WORK_GATE, approved=True)
    story.succeed("a")
    assert story.reason("a") == "Waiting for a person to approve its implementation"


def test_done_is_refused_until_the_work_has_landed():
    story = Story()
    story.add("a")

    def refusal(column=Column.DONE, **facts):
        with pytest.raises(HelixError) as error:
            in_card.move(story["a"], column, **facts)
        return error.value.message

    assert "has an unattended run" in refusal()
    story.succeed("a")
    assert "waits at a gate" in refusal()
    story.approve("a")
    story.tell("a", commands.stop)
    story.end("a", Outcome.STOPPED)
    assert "work that has not landed" in refusal(has_edits=True)
    story.start("a")
    story.succeed("a")
    assert "work that has not landed" in refusal()
    story.approve("a")
    story.succeed("a")
    assert in_card.move(story["a"], Column.DONE) == []
    assert "only a person can reopen it" in refusal(Column.BACKLOG)


def test_a_person_can_still_reset_a_card_that_only_shows_as_backlog():
    story = Story()
    story.add("a")
    story.succeed("a")
    story.tell("a", in_card.move, Column.BACKLOG)
    assert story["a"].spec
    story.tell("a", commands.move, Status.BACKLOG)
    assert story["a"].spec is None


def test_a_created_card_holds_no_slot_and_waits_for_a_start():
    story = Story(auto_start=True, approvals=AUTO)
    for column in (Column.BACKLOG, Column.IN_PROGRESS, Column.REVIEW):
        hand_in(story, column, column)
    assert story.board.project("p").counts[Lane.REVIEW] == 0
    story.tell("Review", commands.move, Status.BACKLOG)
    assert (story.running(), story["Review"].is_new) == ([], True)
    story.start("Review")
    assert (story.running(), story["Review"].is_new) == (["Review"], False)


def test_a_question_frees_the_slot_and_costs_no_attempt():
    story = Story(limits={"implementation": 1})
    story.add("a", "b", just_do_it=True)
    ask(story, "a")
    assert (story.running(), story.reason("a")) == (
        ["b"],
        "Waiting for an answer to its question: Which one?",
    )
    story.tell("a", editing.comment, "The first")
    assert "implementation capacity" in story.reason("a")
    story.succeed("b")
    assert (story["a"].run.attempt, story["a"].question) == (1, "")


def test_an_answer_may_come_before_the_run_has_ended():
    story = Story()
    story.add("a")
    story.tell("a", editing.comment, "An older note")
    story.wait(1)
    asked = events.QuestionAsked("Which one?", story.now)
    story.wait(1)
    story.tell("a", editing.comment, "The first")
    story.end("a", Outcome.INTERRUPTED, asked)
    assert story.running() == ["a"]
    assert [note.text for note in story["a"].notes] == ["An older note", "Which one?", "The first"]


@pytest.mark.parametrize("seed", range(5))
def test_moves_short_of_done_change_nothing_but_what_is_shown(seed):
    moved, left = (Story(workers=2, limits={"review": 1}) for _ in range(2))
    chance = random.Random(seed)
    for story in (moved, left):
        story.add(*"abcde")
    for _ in range(150):
        with suppress(HelixError):
            moved.tell(chance.choice("abcde"), in_card.move, chance.choice(list(Column)[:3]))
        name, deed = (
            chance.choice("abcde"),
            chance.choice(("succeed", "succeed", "fail", "approve", "reject")),
        )
        if bool(left[name].run) == (deed in ("succeed", "fail")) and (
            left[name].run or left[name].gate_since
        ):
            for story in (moved, left):
                getattr(story, deed)(name)
                story.wait(60)
        for name in "abcde":
            assert (moved[name].step, moved.reason(name)) == (left[name].step, left.reason(name))
    assert any(card.done for card in moved.board.cards.values())


def test_a_stage_of_the_autopilots_own_cannot_ask():
    story = Story()
    story.add("a")
    assert in_card.may_ask(story["a"])
    story["a"].run.stage = Stage.CHECK
    assert not in_card.may_ask(story["a"])
