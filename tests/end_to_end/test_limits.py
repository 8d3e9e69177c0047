import os
from collections import Counter
from itertools import accumulate

from tests.harness import eventually, quick

CARDS = int(os.environ.get("HELIX_TEST_CARDS", "12"))
LIMITS = {"planning": 3, "implementation": 2, "review": 3, "landing": 5}
WORKERS = 8


def most_at_once(site, stage):
    steps = {"start": 1, "end": -1}
    moments = sorted((entry["at"], steps[entry["event"]]) for entry in site.journal(stage=stage, event=None))
    return max(accumulate(step for _, step in moments))


def check_that_no_slot_stood_free(events):
    """Counts the lanes afresh from the log, and not with the scheduler's own tallies.

    Once the scheduler has answered an event, no card may be able to start.
    """
    places = {}
    goes_to = {
        "CardCreated": "backlog",
        "SpecWritten": "at gate",
        "SpecApproved": "approved",
        "WorkSubmitted": "at gate",
        "WorkApproved": "to land",
        "CardLanded": "done",
    }
    continues = {"CardCreated", "SpecWritten", "WorkSubmitted", "CardLanded"}
    looks = 0
    for event in events:
        if event["actor"] != "scheduler" and event["type"] not in continues:
            count = Counter(places.values())
            full = (
                count["at gate"] + count["approved"] >= LIMITS["review"]
                or count["to land"] + count["land"] >= LIMITS["landing"]
            )
            assert not count["at gate"], event
            assert not count["backlog"] or full or count["spec"] == LIMITS["planning"], (event, count)
            assert not count["approved"] or count["implement"] == LIMITS["implementation"], (event, count)
            assert not count["to land"] or count["land"] == 1, (event, count)
            looks += 1
        if event["type"] == "RunDispatched":
            places[event["card_id"]] = event["data"]["stage"]
        elif event["type"] in goes_to:
            places[event["card_id"]] = goes_to[event["type"]]
    assert looks > CARDS


def test_a_large_backlog_keeps_to_its_limits_and_wastes_no_slot(site):
    names = [f"card{number}" for number in range(CARDS)]
    # The first runs wait for each other, so that both limits are surely reached.
    for stage, lane in (("spec", "planning"), ("implement", "implementation")):
        started = f"""$(grep -c '"stage": "{stage}".*"start"' "$SCRIPTS/journal")"""
        site.script("any", stage, f"until [ {started} -ge {LIMITS[lane]} ]; do sleep 0.02; done; succeed")
    site.serve("--workers", WORKERS)
    site.apply(*names, limits=LIMITS)
    eventually(lambda: len(site.landed()) == CARDS, 170, 0.5)
    site.drained()

    assert most_at_once(site, "spec") == LIMITS["planning"]
    assert most_at_once(site, "implement") == LIMITS["implementation"]
    for stage in ("spec", "implement"):
        assert sorted(entry["card_name"] for entry in site.journal(stage=stage)) == sorted(names)
    assert sorted(site.landed()) == sorted(card["id"] for card in site.cards().values())
    check_that_no_slot_stood_free(site.events())

    eventually(lambda: len(site.events(types=["WorktreeCleared"])) == CARDS, every=0.1)
    assert not list(site.home.root.glob("worktrees/*"))
    assert site.git("for-each-ref", "--format=%(refname:short)").split() == ["helix-specs", "main"]
    assert len(site.git("worktree", "list").splitlines()) == 1
    assert site.git("fsck", "--no-dangling") == site.git("status", "--porcelain") == ""


def test_no_card_begins_while_review_is_full_and_the_approval_that_frees_it_lets_one_in(site):
    site.hold("any", "implement")
    site.release("a")
    site.release("b")
    site.release("c")
    site.serve()
    site.apply(
        *map(quick, "abc"),
        "d",
        "e",
        limits={"review": 2, "planning": 1},
        approvals={"spec": "human", "implementation": "human"},
        auto_start_backlog_tasks=False,
    )
    for name in "abc":
        site.act("start", name, now=True)
    for name in "abc":
        site.until(name, "implementation_review")
    site.hold("any", "spec")
    for name in "de":
        assert site.act("start", name)["queue_reason"] == "Waiting for review capacity (limit 2)"

    site.act("judge", "a", implementation=True)
    site.until("a", "done")
    assert site.history("d", "RunDispatched") == []

    site.act("judge", "b", implementation=True)
    approval = site.events(types=["WorkApproved"])[-1]
    [dispatch] = site.events(card=site.card("d")["id"], types=["RunDispatched"])
    assert (dispatch["cause"], dispatch["at"]) == (approval["position"], approval["at"])
    assert "review" in dispatch["data"]["waited_ms"]
    assert site.card("e")["queue_reason"] == "Waiting for planning capacity (limit 1)"

    site.release("d")
    site.until("d", "spec_review")
    assert site.card("e")["queue_reason"] == "Waiting for review capacity (limit 2)"
    site.act("start", "e", now=True)
    site.until("e", "spec_generation")


def test_cards_go_by_who_started_them_then_priority_then_age(site):
    site.apply(
        quick("low", priority="low"),
        quick("older"),
        quick("newer"),
        quick("blocked", priority="critical", depends_on=["low"]),
        quick("critical", priority="critical"),
        quick("started", priority="low"),
        limits={"implementation": 0, "landing": 0},
    )
    site.act("start", "started")
    site.serve("--workers", 1)
    site.drained()
    order = [entry["card_name"] for entry in site.journal()]
    assert order == ["started", "critical", "older", "newer", "low", "blocked"]
