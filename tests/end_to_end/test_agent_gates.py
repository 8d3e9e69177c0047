"""Gates at which a reviewing agent decides."""

import pytest
import yaml

from tests.harness import eventually, gate, quick, result

AGENT_GATES = {"spec": "agent", "implementation": "agent"}
CLEAN = result(findings=[])
FAULT = result(findings=[{"title": "Off by one", "description": "At the end", "severity": "medium"}])


def test_both_gates_pass_on_a_clean_review_whose_edits_go_nowhere(site):
    library = site.folder / "library"
    library.mkdir()
    (library / "_result.md").write_text("Our own words\n")
    look = 'ls installed && echo $HELIX_CARD_ID >> "$SCRIPTS/ids" && echo x > a.txt'
    site.script("a", "review", f"{look} && {CLEAN}")
    site.serve(HELIX_LIBRARY_ROOT=str(library))
    applied = site.apply("a", approvals=AGENT_GATES, startup={"install": "touch installed"})
    card = site.until("a", "done")

    assert "after two rejections a person decides" in applied["notices"][-1]
    spec, work = site.prompts("a", "review")
    assert ("<requirements>" in spec, "<diff>" in spec, "+++ b/a.txt" in work) == (True, False, True)
    assert "Our own words" in work
    assert (site.scripts / "ids").read_text().split() == [card["id"]] * 2
    assert (site.repo / "a.txt").read_text().startswith("run_")
    assert [bool(launch["branch"]) for launch in site.history("a", "AgentLaunched")] == [True, False] * 2


def test_a_reviewer_judges_by_what_was_asked_for_and_its_question_holds_the_gate(site):
    site.script("a", "implement", "echo 'Do little' | board describe . -; succeed")
    site.script("a", "review", f"board status . 'Is little enough?'; board activity . question; {CLEAN}")
    site.serve()
    site.apply(quick("a", description="Do much"), approvals=AGENT_GATES)
    assert site.until("a", reason="question: Is little enough?")["status"] == "implementation_review"
    assert "<asked>\nDo much\n</asked>" in site.prompts("a", "review")[0]

    site.script("a", "review", CLEAN)
    site.helix("spectask", "comment", 1, "It will do")
    site.until("a", "done")
    assert "It will do" in site.prompts("a", "review")[1]
    assert site.attempts("a", "implement") == [1]


def test_after_two_rejections_a_person_decides(site):
    site.script("a", "review", FAULT)
    site.serve()
    site.apply(quick("a"), approvals=AGENT_GATES)
    eventually(lambda: len(site.history("a", "WorkSubmitted")) == 3)
    assert "rejected it twice" in site.helix("why", 1)
    assert len(site.journal("a", "review")) == 2
    assert "Off by one" in site.prompts("a", "implement")[1]
    assert "Off by one" in site.prompts("a", "review")[1]
    site.act("judge", "a", implementation=True)
    site.until("a", "done")


def test_a_verdict_that_cannot_be_read_never_passes(site):
    answers = ["echo CLEAN", result(findings=None), 'echo [ > "$HELIX_RESULT_FILE"', result(findings=[{}])]
    cases = " ".join(f"{attempt}) {answer};;" for attempt, answer in enumerate(answers, 1))
    site.script("a", "review", f"case $HELIX_ATTEMPT in {cases} esac")
    site.serve()
    site.apply(quick("a"), approvals=AGENT_GATES)
    eventually(lambda: site.history("a", "CardFailed"))
    assert site.attempts("a", "review") == [1, 2, 3, 4]
    assert (site.history("a", "WorkApproved"), site.landed()) == ([], [])


def test_a_persons_verdict_ends_the_review_under_way(site):
    site.script("a", "review", f"{gate('never')}; {FAULT}")
    site.serve()
    site.apply(quick("a"), approvals=AGENT_GATES)
    eventually(lambda: site.journal("a", "review"))
    site.act("judge", "a", implementation=True)
    site.until("a", "done")
    assert [run["outcome"] for run in site.history("a", "RunEnded")] == ["succeeded", "stopped", "succeeded"]
    assert site.history("a", "ReviewReported") == []


def test_run_approve_puts_an_agent_at_human_gates(site):
    site.script(
        "a", "review", f'if [ -e "$SCRIPTS/seen" ]; then {CLEAN}; else touch "$SCRIPTS/seen"; {FAULT}; fi'
    )
    site.apply("a", approvals={"spec": "human", "implementation": "human"})
    site.helix("run", "--approve", "--max-cycles", 1)
    stages = [entry["stage"] for entry in site.journal("a")]
    assert stages == ["spec", "review", "spec", "review", "implement", "review"]
    assert site.landed() == [site.card("a")["id"]]


@pytest.fixture
def with_codex(site):
    """A broken one, which counts as installed."""
    (site.folder / "bin/codex").write_text("#!/bin/sh\nexit 1\n")
    (site.folder / "bin/codex").chmod(0o755)
    return site


def test_an_overnight_file_has_the_other_vendor_review_within_a_budget(with_codex):
    site = with_codex
    site.helix("init", "--overnight", "--agent", "claude")
    spec = yaml.safe_load((site.repo / "project.yaml").read_text())["spec"]
    assert spec["approvals"] == AGENT_GATES
    assert {"daily_usd", "daily_tokens"} <= set(spec["budget"])
    assert "codex reviews the work of claude" in site.run("apply", "-f", "project.yaml").stderr
    assert "FAIL codex CLI" in site.run("doctor").stdout


def test_dollars_alone_let_no_codex_run(with_codex):
    site, dollars = with_codex, {"daily_usd": 5}
    claude = site.project_file(name="c", agent={"runtime": "claude"}, approvals=AGENT_GATES, budget=dollars)
    site.serve()
    site.apply(budget=dollars)
    for arguments in (
        ["apply", "-f", claude],
        ["run", "--agent", "codex"],
        ["review", "--review-agent", "codex"],
        ["spectask", "create", "--prompt", "x", "--agent", "codex"],
    ):
        done = site.run(*arguments)
        assert (done.returncode, "codex reports no cost" in done.stderr) == (1, True), done.stderr
    assert site.events(types=["RunDispatched", "CardCreated"]) == []
