from datetime import datetime

import pytest

from tests.harness import result

HUMAN = {"spec": "human", "implementation": "human"}


def test_both_gates_reject_with_feedback_and_then_pass(site):
    site.script("a", "implement", f"succeed; {result(commit_message='Add a')}")
    site.serve()
    site.apply({"title": "a", "description": "The brief."}, approvals=HUMAN, guidelines="The guidelines.")
    first = site.until("a", "spec_review")
    site.helix("st", "approve", 1, "--reject", "--comments", "Too thin", "--change", "One", "--change", "Two")
    revised = site.until("a", "spec_review")
    assert revised["spec_revision_count"] == 1
    assert revised["requirements_spec"] != first["requirements_spec"]
    for words in ("The brief.", "The guidelines.", "Too thin", "requested: One", "requested: Two"):
        assert words in site.prompts("a", "spec")[1]
    assert site.journal("a", "implement") == []

    site.act("judge", "a", comments="Mind the edge")
    site.until("a", "implementation_review")
    [prompt] = site.prompts("a", "implement")
    assert revised["requirements_spec"].strip() in prompt
    assert "Mind the edge" in prompt
    site.act("judge", "a", implementation=True, approved=False, changes=["Add a line"])
    site.until("a", "implementation_review")
    assert "Add a line" in site.prompts("a", "implement")[1]
    assert site.landed() == []
    patch = site.helix("spectask", "diff", 1)
    assert all(f"+{run['run_id']}" in patch for run in site.journal("a", "implement"))

    site.helix("spectask", "approve", first["id"][:-3], "--implementation")
    site.until("a", "done")
    assert site.git("log", "--format=%an: %s").splitlines() == ["tester: Add a", "tester: By the user"]
    assert site.helix("spectask", "diff", 1) == patch
    assert "a.txt | 2 ++" in site.helix("spectask", "diff", 1, "--stat")

    progress = site.json("spectask", "progress", 1)
    for phase in (progress["specification"], progress["implementation"]):
        began, ended = (datetime.fromisoformat(phase[key]) for key in ("started_at", "completed_at"))
        parts = [phase[f"{kind}_seconds"] for kind in ("working", "review", "queued")]
        assert (phase["status"], phase["attempts"]) == ("completed", 2)
        assert min(parts) > 0
        assert sum(parts) == pytest.approx((ended - began).total_seconds(), abs=0.005)
