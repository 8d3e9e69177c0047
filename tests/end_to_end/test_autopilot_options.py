"""Each answer of `check`, and each flag and variable of `helix run`, on one service."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.cockpit import USAGE, answers, finished, flying, install_fakes, stages, tracker, well_behaved
from tests.harness import Site, eventually, gate, result

CLOCK = r"helix: \[\d\d:\d\d:\d\d\] "
CODEX = {"runtime": "codex_cli"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site").resolve())) as site:
        install_fakes(site, "codex", "claude")
        site.serve(HELIX_BACKOFF_SLEEP="600")
        yield site


class Trip:
    """A project of its own on the shared service."""

    def __init__(self, site, name):
        self.site, self.name = site, name

    def cards(self, *titles, **spec):
        return tracker(self.site, *titles, name=self.name, **spec)

    def run(self, *arguments, code=0, **variables):
        done = self.site.run("run", *arguments, "--project", self.name, **variables)
        assert done.returncode == code, done.stderr
        return done.stderr

    def flying(self, *arguments, **options):
        return flying(self.site, *arguments, "--project", self.name, **options)

    def status(self):
        return self.site.call("lifecycle.status", project=self.name)


@pytest.fixture
def site(served):
    well_behaved(served)
    return served


@pytest.fixture
def trip(site, tmp_path):
    return Trip(site, re.sub(r"[^a-z0-9]+", "-", tmp_path.name.lower()))


@pytest.mark.parametrize("action", ["STOP", "WAIT", "GUIDANCE", "BACKFILL"])
def test_an_answer_that_stops(site, trip, action):
    trip.cards()
    answers(site, action)
    printed = trip.run()
    assert f"helix: stopping after check returned {action}\nhelix:   Because\n" in printed
    assert ("`helix backfill`" in printed) == (action == "BACKFILL")
    assert stages(site) == ["check"]


@pytest.mark.parametrize("action", ["DESIGN", "POLISH", "ALIGN"])
def test_an_answer_that_asks_for_a_pass_gets_only_one(site, trip, action):
    trip.cards()
    answers(site, action)
    landed = len(site.landed())
    assert f"check returned {action} again with no card built" in trip.run()
    assert stages(site) == ["check", action.lower(), "check"]
    assert len(site.landed()) - landed == (action != "POLISH")


def test_build_goes_back_to_the_ready_cards(site, trip):
    trip.cards()
    site.script("any", "check", result(next_action="BUILD", reason="More", cards=[{"title": "idea"}]))
    assert "stopping after check returned BUILD" in trip.run()
    assert stages(site) == ["check", "idea", "check", "check"]


def test_a_check_with_no_answer_exits_1(site, trip):
    trip.cards()
    site.script("any", "check", "echo NEXT_ACTION: STOP")
    assert "stopping: check failed" in trip.run(code=1)
    assert trip.status()["run"]["stop_reason"] == "error"


def test_max_cycles_and_the_usual_lines(site, trip):
    first, second, third = trip.cards("a", "b", "c")
    printed = trip.run("--max-cycles", 2)
    assert re.search(f"{CLOCK}ready=3, cycle=1, issue={first}\n", printed)
    assert re.search(f"{CLOCK}ready=2, cycle=2, issue={second}\n", printed)
    assert "helix: reached max cycles (2)\n" in printed
    assert printed.endswith("helix: ═══ run complete: 2 attempted, 2 completed, 0 skipped, 220 tokens ═══\n")
    assert (stages(site), site.landed()[-2:]) == (["a", "b"], [first, second])
    assert site.helix("next", "--project", trip.name) == third + "\n"


def test_summary_lines_and_a_blocked_card(site, trip):
    bad, good = trip.cards("bad", "good")
    site.script("bad", "implement", "echo It broke >&2; exit 1")
    printed = trip.run("--max-cycles", 3, "-s", HELIX_BACKOFF_SLEEP="0.01")
    assert re.search(f"{CLOCK}cycle 1: {bad} \\(2 ready\\)\n", printed)
    assert len(re.findall(f"{CLOCK}cycle 1: FAILED\n", printed)) == 4
    assert re.search(f"{CLOCK}BLOCKED {bad} after 4 attempts\n", printed)
    assert re.search(f"{CLOCK}cycle 2: {good} → COMPLETE \\(1/2 done, \\d+ tokens\\)\n", printed)
    assert f"helix: BLOCKERS (1 issues):\nhelix:   {bad} " in printed and "ready=" not in printed
    assert "ready=" in Path(re.search("helix: log: (.*)", printed)[1]).read_text()
    status = trip.status()
    assert (status["run"]["stop_reason"], [card["id"] for card in status["blocked"]]) == ("blocked", [bad])
    trip.run()
    assert site.attempts("bad", "implement") == [1, 2, 3, 4]


def test_quiet_prints_only_how_it_ended(trip):
    trip.cards("a")
    printed = trip.run("-q")
    assert not re.search(CLOCK, printed) and "run complete: 1 attempted, 1 completed" in printed


@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        ("", {}, "a b"),
        ("--review-threshold 1", {}, "a review b review"),
        ("--no-auto-review --review-threshold 0", {}, "a b"),
        ("--approve", {}, "a review b review"),
        ("--review-every 2", {}, "a b align"),
        ("--review-every 1 --no-auto-align", {}, "a b"),
        ("--review-every 1", {"HELIX_AUTO_ALIGN": "0"}, "a b"),
    ],
)
def test_what_follows_a_build(site, trip, arguments, variables, expected):
    trip.cards("a", "b")
    trip.run(*arguments.split(), **variables)
    assert stages(site) == [*expected.split(), "check"]
    assert trip.status()["run"]["total_tokens"] == len(stages(site)) * sum(USAGE.values())


@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        ("", {}, "/medium /high /low"),
        ("--cheap-model c --smart-model s", {"HELIX_CHEAP_MODEL": "x"}, "c/medium s/high c/low"),
        ("--effort max --model m", {"HELIX_SMART_MODEL": "x", "HELIX_EFFORT": "x"}, "m/max m/max m/max"),
        ("", {"HELIX_SMART_MODEL": "s", "HELIX_CHEAP_MODEL": "c"}, "c/medium s/high c/low"),
        ("", {"HELIX_MODEL": "m", "HELIX_EFFORT": "low"}, "m/low m/low m/low"),
    ],
)
def test_models_and_effort_for_build_review_and_check(site, trip, arguments, variables, expected):
    trip.cards("a")
    for stage in ("implement", "review", "check"):
        usual = (site.scripts / f"any.{stage}").read_text()
        site.script("any", stage, f'echo "$HELIX_MODEL/$HELIX_EFFORT" >> "$SCRIPTS/tuning"; {usual}')
    trip.run(*arguments.split(), "--review-threshold", 0, **variables)
    assert (site.scripts / "tuning").read_text().split() == expected.split()


@pytest.mark.parametrize(
    ("arguments", "variables", "builder", "reviewer"),
    [
        ("", {}, "codex gpt-5.4-mini", "claude opus"),
        ("--cheap-model c --smart-model s --agent claude", {}, "claude c", "codex gpt-5.4"),
        ("--claude --review-agent claude", {}, "claude sonnet", "claude opus"),
        (
            "--codex",
            {"HELIX_AGENT": "claude", "HELIX_ALT_AGENT": "none"},
            "codex gpt-5.4-mini",
            "codex gpt-5.4",
        ),
        ("", {"HELIX_AGENT": "claude", "HELIX_REVIEW_AGENT": "claude"}, "claude sonnet", "claude opus"),
    ],
)
def test_who_builds_and_who_reviews(site, trip, arguments, variables, builder, reviewer):
    trip.cards("a", agent=CODEX)
    trip.run(*arguments.split(), "--review-threshold", 0, "--max-cycles", 1, **variables)
    calls = (site.scripts / "calls").read_text().splitlines()
    assert calls == [builder.replace(" ", " implement "), reviewer.replace(" ", " review ")]


def test_jobs_builds_side_by_side_within_max_cycles(site, trip):
    trip.cards("a", "b", "c", "d")
    site.script("any", "implement", f"{gate('all')}; succeed")
    with trip.flying("--max-cycles", "3", "--jobs", "4") as run:
        eventually(lambda: len(site.journal()) == 3)
        site.release("all")
        assert "3 attempted, 3 completed" in finished(run)
    assert sorted(stages(site)) == ["a", "b", "c"]


def test_until_starts_nothing_after_its_time(site, trip):
    trip.cards("a", "b")
    assert "reached the time given by --until" in trip.run("--until", "1s ago")
    assert stages(site) == []
    site.hold("a", "implement")
    with trip.flying("--until", "2s", until="a") as run:
        eventually(lambda: site.events(project=trip.name, types=["DeadlinePassed"])[1:])
        site.release("a")
        assert "1 attempted, 1 completed" in finished(run)
    assert stages(site) == ["a"]


def test_the_agent_timeout_ends_an_attempt(site, trip):
    (card,) = trip.cards("a")
    site.script("a", "implement", '[ "$HELIX_ATTEMPT" = 1 ] && sleep 600; succeed')
    assert "FAILED" in trip.run(HELIX_AGENT_TIMEOUT="1")
    assert site.landed()[-1] == card


def test_the_orphan_threshold(site, trip):
    (card,) = trip.cards("a")
    site.call("cards.move", card=card, target="implementation")
    trip.run()
    trip.run(HELIX_ORPHAN_THRESHOLD="0")
    assert stages(site) == ["check", "a", "check"]


def test_the_library_overrides_one_prompt(site, trip, tmp_path):
    trip.cards("a")
    (tmp_path / "check.md").write_text("My own check")
    trip.run(HELIX_LIBRARY_ROOT=str(tmp_path))
    assert site.prompts(None, "check")[0].startswith("My own check")
    assert "My own check" not in site.prompts("a", "implement")[0]


@pytest.mark.parametrize(
    ("arguments", "variables", "code"),
    [
        ("--max-cycles -1", {}, 2),
        ("--until soon", {}, 2),
        ("--agent claude --codex", {}, 2),
        ("--agent nobody", {}, 1),
        ("", {"HELIX_AGENT_TIMEOUT": "0"}, 1),
        ("", {"HELIX_ORPHAN_THRESHOLD": "nan"}, 1),
    ],
)
def test_a_bad_option_builds_nothing(site, trip, arguments, variables, code):
    trip.cards("a")
    assert "Traceback" not in trip.run(*arguments.split(), code=code, **variables)
    assert trip.status()["run"] == {}


def test_a_red_gate_costs_attempts_and_moves_no_branch(site, trip):
    (card,) = trip.cards("a", verify="! ls a.txt")
    tip = site.git("rev-parse", "main")
    assert "1 attempted, 0 completed, 1 skipped" in trip.run()
    assert site.git("rev-parse", "main") == tip
    assert [blocked["id"] for blocked in trip.status()["blocked"]] == [card]


def test_a_new_run_says_that_it_waits_for_a_rate_limit(site, trip):
    trip.cards("a")
    site.script("a", "implement", f"{result(retry_after_seconds=600)}; exit 75")
    for _ in range(2):
        with trip.flying() as run:
            assert any("Waiting for a rate limit" in line for line in run.stderr)
    assert stages(site) == ["a"]
