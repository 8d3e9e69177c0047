"""How agents misbehave in the field."""

import json
import sys
from pathlib import Path

from tests.harness import AGENT, quick, result

STREAMS = Path(__file__).parents[1] / "workers/agents/streams"


def fake_claude(site, shell):
    for name, text in {"claude": shell, "bwrap": "", "socat": "", "sandbox-exec": ""}.items():
        (site.folder / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (site.folder / "bin" / name).chmod(0o755)


def test_edits_land_as_one_commit_whether_or_not_the_agent_commits(site):
    site.script("commits", "implement", "succeed; git add -A; git commit -qm Mine; echo more > more.txt")
    site.serve()
    site.apply(quick("edits"), quick("commits"))
    site.drained()
    assert site.changed_by("edits") == ["edits.txt"]
    assert site.changed_by("commits") == ["commits.txt", "more.txt"]
    assert site.git("rev-list", "--count", "main") == "3"


def test_exit_0_with_nothing_to_show_never_reaches_a_gate(site):
    for stage in ("spec", "implement"):
        site.script("any", stage, "echo You have used up your quota")
    site.serve()
    site.apply("a", quick("b"))
    for name, status in (("a", "spec_failed"), ("b", "implementation_failed")):
        assert "used up your quota" in site.until(name, status)["metadata"]["error"]
    assert site.events(types=["SpecWritten", "WorkSubmitted"]) == []


def test_unknown_records_are_kept_and_an_agent_that_finishes_but_never_exits_counts(site):
    odd = [
        {"type": "novelty"},
        {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed_warning"}},
    ]
    stream = "".join(f"{json.dumps(record)}\n" for record in odd) + (STREAMS / "claude-ok.jsonl").read_text()
    (site.scripts / "stream").write_text(stream)
    fake_claude(site, f"echo work > a.txt; cat {site.scripts}/stream; sleep 300")
    site.serve()
    site.apply(quick("a"), agent={"runtime": "claude_code", "silence_seconds": 2})
    assert site.until("a", "done")["usage"]["output_tokens"] == 40
    assert site.events(types=["AgentPaused", "RetryScheduled"]) == []
    assert site.helix("logs", 1, "--raw").startswith(stream)
    assert "finished but did not exit" in site.helix("logs", 1)


def test_a_silent_agent_is_ended_and_its_partial_work_is_kept(site):
    site.script("a", "implement", "[ -e half ] && succeed && exit; echo half > half; echo busy; sleep 300")
    command = [sys.executable, "-I", "-S", AGENT, str(site.scripts)]
    site.serve()
    site.apply(quick("a"), agent={"runtime": "command", "command": command, "silence_seconds": 1.5})
    site.until("a", "done")
    assert "was silent for 1.5 s" in site.prompts("a", "implement")[-1]
    assert site.changed_by("a") == ["a.txt", "half"]


def test_a_prompt_too_large_for_an_argument_arrives_whole_and_stdin_then_ends(site):
    description = "日本語" * 33_000 + "The end."
    site.serve()
    site.apply(
        quick("a", description=description), agent={"runtime": "command", "command": "sh -c 'cat > got'"}
    )
    site.until("a", "done")
    assert description in (site.repo / "got").read_text()


def test_requested_changes_survive_a_move_by_hand_on_the_same_branch(site):
    site.serve()
    site.apply(quick("a"), approvals={"implementation": "human"})
    branch = site.until("a", "implementation_review")["branch_name"]
    site.call("projects.set_paused", paused=True)
    site.act("judge", "a", implementation=True, approved=False, changes=["Rename it"])
    site.act("move", "a", target="implementation")
    site.call("projects.set_paused", paused=False)
    assert len(site.history("a", "RunDispatched")) == 1
    site.act("start", "a")
    assert site.until("a", "implementation_review")["branch_name"] == branch
    assert "Rename it" in site.prompts("a", "implement")[1]
    assert site.git("show", f"{branch}:a.txt").split() == [run["run_id"] for run in site.journal("a")]


def test_a_rate_limit_costs_no_attempt_and_no_work_and_says_when_it_lifts(site):
    def limited(seconds):
        return f"[ -e half ] && succeed && exit; touch half; {result(retry_after_seconds=seconds)}; exit 75"

    site.script("short", "implement", limited(1))
    site.serve()
    site.apply(quick("short"))
    site.until("short", "done")
    assert site.attempts("short", "implement") == [1, 1]
    assert site.changed_by("short") == ["half", "short.txt"]

    site.script("long", "implement", f"rm half; {limited(3600)}")
    site.apply(quick("long"))
    reason = site.until("long", reason="Waiting for a rate limit")["queue_reason"]
    assert f"resumes at {site.events(types=['AgentPaused'])[-1]['data']['resets_at']}" in reason


def test_an_agent_sees_none_of_the_services_settings_and_its_proposals_wait_for_a_person(site):
    site.script("a", "implement", f"env > env.txt; {result(cards=[{'title': 'More'}])}")
    site.environment |= {"GITHUB_TOKEN": "dummy", "PYTHONPATH": str(site.scripts)}
    site.serve()
    site.apply(quick("a"))
    site.until("a", "done")
    names = {line.partition("=")[0] for line in (site.repo / "env.txt").read_text().splitlines()}
    assert "HELIX_CARD_ID" in names
    assert not names & {"GITHUB_TOKEN", "PYTHONPATH", "HELIX_HOME"}
    assert "proposed it" in site.card("More")["queue_reason"]
