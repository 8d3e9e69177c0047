from tests.harness import quick, result


def test_a_failure_is_retried_with_its_error_and_the_fourth_fails_the_card(site):
    fail = 'echo "broke on $HELIX_ATTEMPT" >&2; exit 3'
    site.script("flaky", "implement", f'[ "$HELIX_ATTEMPT" = 2 ] && succeed && exit; {fail}')
    site.script("no-spec", "spec", fail)
    site.script("no-work", "implement", fail)
    site.serve()
    site.apply("flaky", "no-spec", "no-work", {"title": "after", "depends_on": ["no-work"]})

    site.until("flaky", "done")
    assert "broke on 1" in site.prompts("flaky", "implement")[1]
    assert "metadata" not in site.card("flaky")
    for name, stage, status in (
        ("no-spec", "spec", "spec_failed"),
        ("no-work", "implement", "implementation_failed"),
    ):
        assert "broke on 4" in site.until(name, status)["metadata"]["error"]
        assert site.attempts(name, stage) == [1, 2, 3, 4]
    assert site.card("after")["queue_reason"] == 'Waiting for dependency "no-work"'

    site.script("no-work", "implement", "succeed")
    site.act("start", "no-work")
    site.until("after", "done")
    assert site.attempts("no-work", "implement") == [1, 2, 3, 4, 1]
    assert site.attempts("no-work", "spec") == [1]


def test_a_card_in_back_off_keeps_its_slot_and_says_why(site):
    site.script("a", "implement", "echo oops >&2; exit 1")
    site.serve(HELIX_BACKOFF_SLEEP="3600")
    site.apply(quick("a"), quick("b"), limits={"implementation": 1})
    assert "exited with 1" in site.until("a", "implementation", "Waiting for a retry at")["queue_reason"]
    assert site.card("b")["queue_reason"] == "Waiting for implementation capacity (limit 1)"
    site.act("stop", "a")
    site.until("b", "done")


def test_three_failed_cards_in_a_row_pause_the_agent(site):
    site.script("any", "implement", "exit 1")
    site.serve()
    site.apply(*map(quick, "abcde"), limits={"implementation": 1})
    site.until("d", reason="three cards in a row failed")
    assert [card["status"] for card in site.cards().values()] == 3 * ["implementation_failed"] + 2 * [
        "backlog"
    ]
    assert len(site.journal()) == 12

    site.script("any", "implement", "succeed")
    assert site.helix("resume") == "Resumed test\n"
    site.until("e", "done")


def test_a_missing_program_pauses_the_agent_and_fails_no_card(site):
    site.serve()
    site.apply("a", agent={"runtime": "command", "command": ["no-such-agent"]})
    assert "no-such-agent" in site.until("a", reason="its program is missing")["queue_reason"]
    site.apply("a")
    site.call("projects.set_paused", paused=False)
    site.drained()
    assert site.attempts("a", "spec") == [1]


def test_budgets_park_cards_until_they_are_raised(site):
    spend = result(usage={"input_tokens": 900, "output_tokens": 100, "cost_usd": 1.5})
    for stage in ("spec", "implement"):
        site.script("any", stage, f"succeed; {spend}")
    site.serve()
    site.apply("a", budget={"card_usd": 1})
    site.until("a", reason="card budget: it has used $1.50 of $1.00")
    assert site.journal("a", "implement") == []

    site.apply("a", budget={"card_usd": 5, "daily_tokens": 2000})
    usage = site.until("a", "done")["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["cost_usd"]) == (1800, 200, 3)
    site.apply("a", "b", budget={"daily_tokens": 2000})
    assert "daily budget (2,000 of 2,000 tokens)" in site.card("b")["queue_reason"]
    site.apply("a", "b")
    site.drained()
