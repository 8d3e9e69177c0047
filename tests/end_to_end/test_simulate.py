import pytest

from tests.harness import eventually, quick


def test_a_real_drain_is_reproduced_and_would_be_quicker_with_more_room(site):
    # Each outlasts the landing before it, so that however slow git is, the limit is what holds them up.
    for name, before in (("a", "README.md"), ("b", "a.txt"), ("c", "b.txt")):
        landed = f"until [ -e {site.repo}/{before} ]; do sleep 0.05; done"
        site.script(name, "implement", f"{landed}; sleep 0.3; succeed")
    site.apply(*map(quick, "abc"), limits={"implementation": 1})
    site.serve()
    site.drained()
    eventually(lambda: len(site.events(types=["WorktreeCleared"])) == 3)
    before = site.events()

    same = site.json("simulate", "--json")
    wider = site.json("simulate", "--wip", "implementation=3", "--workers", "3", "--json")
    text = site.helix("simulate", "--project", "test", "--wip", "implementation=0")

    was = same["recorded"]["figures"]
    for figure in ("lead_median_seconds", "lead_p90_seconds", "total_seconds"):
        assert same["simulated"]["figures"][figure] == pytest.approx(was[figure], rel=0.02)
    assert wider["simulated"]["figures"]["total_seconds"] < was["total_seconds"]
    assert "implementation" not in wider["simulated"]["figures"]["lost_seconds"]
    assert "test: 3 finished cards" in text and "implementation capacity" in text and "It assumes" in text
    assert site.events() == before


def test_a_project_with_no_finished_card_says_so(site):
    site.apply("a")

    assert "no finished card" in site.helix("simulate")
    assert site.json("simulate", "--json")["simulated"]["figures"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--wip coding=2", "the lanes are planning, implementation"),
        ("--wip review", "needs a whole number"),
        ("--wip review=-1", "needs a whole number"),
        ("--wip review=1 --wip review=2", "two limits"),
        ("--workers 0", "--workers"),
    ],
)
def test_a_bad_limit_is_wrong_usage(site, arguments, cause):
    done = site.run("simulate", *arguments.split())

    assert done.returncode == 2 and cause in done.stderr
