from events.config import Budget
from events.values import Usage
from orchestrator.domain.budget import DAY_MS, add_spending, dollars_left, review_card_budget
from tests.orchestrator.domain.story import AUTO, Story


def test_a_card_over_its_budget_is_parked_and_counts_nowhere_until_it_is_raised():
    story = Story(limits={"planning": 1, "review": 1}, budget=Budget(card_usd=5), approvals=AUTO)
    story.add("a", "b")

    story.succeed("a", usd=5.0)
    assert story.running() == ["b"]
    assert story.reason("a") == "Waiting for a larger card budget: it has used $5.00 of $5.00"

    story.configure(budget=Budget(card_usd=6))
    story.tell("a", review_card_budget, Budget(card_usd=6))
    assert story.running() == ["a", "b"]


def test_work_that_is_paid_for_lands_whatever_it_cost():
    story = Story(budget=Budget(card_tokens=10, daily_tokens=10), approvals=AUTO)
    story.add("a", just_do_it=True)

    story.succeed("a", tokens=1000)
    story.succeed("a")

    assert story["a"].done


def test_the_daily_budget_renews_when_enough_of_the_spending_is_a_day_old():
    story = Story(limits={"planning": 1, "review": 0}, budget=Budget(daily_tokens=100))
    story.add("a", "b", "c")
    story.succeed("a", tokens=60)
    story.wait(10 * 3600)
    story.succeed("b", tokens=60)

    story.wait(14 * 3600 - 1)
    assert story.reason("c").startswith("Waiting for the daily budget (120 of 100 tokens)")

    story.wait(1)
    assert story.running() == ["c"]


def test_a_busy_day_is_kept_in_bounded_state_and_at_most_minutes_too_long():
    project, minute = Story().board.project("p"), 60_000
    for at in range(0, 3 * DAY_MS, minute):
        add_spending(project, Usage(1), at)

    assert len(project.spent) <= 289
    assert 24 * 60 <= sum(usage.tokens for usage in project.spent.values()) <= 24 * 60 + 10


def test_the_dollars_left_are_those_of_the_tighter_budget():
    story = Story(budget=Budget(card_usd=5, daily_usd=6))
    story.add("a", "b")
    story.succeed("a", usd=4.0)

    assert [dollars_left(story.board.project("p"), story[name], story.now) for name in "ab"] == [1, 2]
