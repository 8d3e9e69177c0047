"""Budgets during a run, prices, the fallback and `helix usage`."""

import sys

import pytest

from events.errors import HelixError
from tests.harness import AGENT, eventually, gate, quick, result


def agent(site, name, **more):
    command = [sys.executable, "-I", "-S", AGENT, str(site.scripts)]
    return {"name": name, "runtime": "command", "command": command} | more


def spend_and_wait(**usage):
    """The first run reports this much and works on; the next one finishes."""
    first = f'echo half > "$HELIX_CARD_NAME.half"; {result(usage=usage)}; {gate("never")}'
    return f'if [ -e "$HELIX_CARD_NAME.half" ]; then succeed; else {first}; fi'


def test_a_run_is_cut_short_at_its_price_and_carries_on_once_the_budget_is_raised(site):
    site.script("a", "implement", spend_and_wait(input_tokens=500_000, output_tokens=100_000))
    priced = agent(site, "mine", prices={"input": 2, "output": 10})
    site.serve()
    site.apply(quick("a"), agent=priced, budget={"card_usd": 1.5})

    site.until("a", reason="card budget: it has used $2.00 of $1.50")
    [run] = site.history("a", "RunEnded")
    assert (run["outcome"], run["detail"]) == (
        "interrupted",
        "Cut short by the card's budget ($2.00 of $1.50)",
    )

    site.apply(quick("a"), agent=priced, budget={"card_usd": 3})
    site.drained()
    assert (site.attempts("a", "implement"), site.changed_by("a")) == ([1, 1], ["a.half", "a.txt"])


def test_live_runs_share_the_daily_budget_of_their_own_project(site):
    site.script("any", "implement", spend_and_wait(input_tokens=60))
    site.serve()
    site.apply(quick("apart"), name="other", budget={"daily_tokens": 100})
    site.apply(quick("a"), quick("b"), budget={"daily_tokens": 100})

    for name in "ab":
        site.until(name, reason="Waiting for the daily budget (120 of 100 tokens)")
        assert [run["outcome"] for run in site.history(name, "RunEnded")] == ["interrupted"]
    assert site.events(project="other", types=["RunEnded"]) == []

    site.apply(quick("apart"), name="other", budget={"daily_tokens": 50})
    site.until("apart", reason="Waiting for the daily budget (60 of 50 tokens)", project="other")


def test_the_fallback_takes_over_and_usage_says_who_spent_what(site):
    limited = result(retry_after_seconds=3600, usage={"input_tokens": 700, "output_tokens": 300})
    paid = result(usage={"input_tokens": 10, "cost_usd": 0.25})
    site.script("a", "spec", f"if [ $HELIX_MODEL = one ]; then echo Halfway; {limited}; exit 75; fi; succeed")
    site.script("a", "implement", f"{gate('a')}; succeed; {paid}")
    site.serve()
    agents = [agent(site, "first", model="one", fallback="second"), agent(site, "second", model="two")]
    site.apply("a", agent=None, agents=agents)
    eventually(lambda: site.journal("a", "implement"))
    under_way = site.events()[-1]["position"]
    site.release("a")
    site.drained()
    assert "Halfway" in site.prompts("a", "spec")[1]

    def rows(by, *more):
        page = site.json("usage", "--by", by, "--json", *more)
        return [(row[by], row["runs"], row["cost_usd"], row["unpriced_tokens"]) for row in page["rows"]]

    assert rows("agent") == [("second", 2, 0.25, 0), ("first", 1, None, 1000)]
    assert rows("stage", "--since", under_way) == [("implement", 1, 0.25, 0)]
    assert rows("card") == [(site.card("a")["id"], 3, 0.25, 1000)]
    assert rows("day")[-1][0] == site.events(types=["RunEnded"])[2]["at"][:10]
    assert site.helix("usage", "--by", "agent").splitlines() == [
        "AGENT   RUNS  INPUT  CACHED  OUTPUT       COST",
        "second     2     10       0       0  ≥ $0.2500",
        "first      1    700       0     300    unknown",
        "Total      3    710       0     300  ≥ $0.2500",
        "",
        "1,000 tokens have no cost: their agent reported none, and had no `prices`.",
    ]


@pytest.mark.parametrize(
    ("fallback", "refusal"),
    [
        ("codx", "there is no agent 'codx' to fall back on"),
        ("claude", "agent 'main' cannot be its own fallback"),
        ("codex", "never stop it as the fallback of main"),
    ],
)
def test_a_fallback_that_could_not_serve_is_refused(site, fallback, refusal):
    with pytest.raises(HelixError, match=refusal):
        site.apply(agent={"name": "main", "fallback": fallback}, budget={"card_usd": 5})


def test_with_prices_codex_may_serve_under_a_budget_in_dollars(site):
    codex = {"runtime": "codex", "fallback": "claude", "prices": {"input": 1, "output": 8}}
    site.apply("a", agent={"fallback": "codex"}, agents=[codex], budget={"card_usd": 5})

    assert list(site.cards()) == ["a"]


def test_a_sum_that_lacks_a_run_is_not_shown_as_exact(site):
    site.script("a", "implement", f"succeed; {result(usage={'input_tokens': 1, 'cost_usd': 0.5})}")
    site.script("b", "implement", 'echo b > b.txt; echo {} > "$HELIX_RESULT_FILE"')
    site.serve()
    site.apply(quick("a"), quick("b"))
    site.drained()
    *_, total, _, remark = site.helix("usage").splitlines()
    assert total.endswith("≥ $0.5000") and remark == "1 of 2 runs reported no usage."
