"""`helix build` and the steering commands, with a scripted agent."""

import pytest

from tests.harness import quick, result

PLAN = "docs/helix/02-design/plan-1.md"
REPORT = "docs/helix/06-iterate/backfill-reports/BF-1.md"


def write(*paths):
    return "".join(f"mkdir -p {path.rpartition('/')[0]}; echo $HELIX_RUN_ID >> {path}; " for path in paths)


def finding(title, severity="high"):
    return {"title": title, "description": "It breaks", "severity": severity}


def trailers(done, code=0):
    assert done.returncode == code, done.stderr
    return dict(line.split(": ", 1) for line in done.stdout.splitlines())


def apply(site, *tasks, **spec):
    site.apply(*tasks, **{"auto_start_backlog_tasks": False, "approvals": {}} | spec)


@pytest.fixture
def served(site):
    site.serve()
    apply(site)
    return site


def test_from_an_empty_tracker_to_a_mended_finding_and_stop(site):
    apply(site)
    site.script("any", "frame", write("docs/helix/01-frame/prd.md") + result(status="COMPLETE"))
    site.script("any", "design", "ls docs/helix/01-frame/prd.md && " + write(PLAN) + result(rounds=2))
    cards = [
        {"title": "ui", "depends_on": ["api"], "parent": "shop", "priority": "critical"},
        {"title": "api", "parent": "shop", "acceptance": "It answers 200"},
        {"title": "shop", "type": "epic"},
    ]
    site.script("any", "polish", result(cards=cards))
    site.script("any", "review", result(findings=[]))
    site.script("api", "review", result(findings=[finding("mend"), finding("rename", "low")]))
    site.script("any", "check", result(next_action="STOP", reason="All is built"))

    assert (
        trailers(site.run("frame")).items() >= {"FRAME_STATUS": "COMPLETE", "ARTIFACTS_CREATED": "1"}.items()
    )
    assert list(trailers(site.run("plan")).values())[:3] == ["CONVERGED", PLAN, "2"]
    assert list(trailers(site.run("polish")).values())[:7] == ["CONVERGED", "1", "YES", "2", "3", "0", "0"]
    done = site.run("run", "--review-threshold", 0, "--jobs", 1)

    assert done.returncode == 0
    assert "stopping after check returned STOP" in done.stderr
    assert [entry["card_name"] for entry in site.journal(stage="implement")] == ["api", "ui", "mend"]
    assert {name: card["status"] for name, card in site.cards().items()} == dict.fromkeys(
        ["shop", "api", "ui", "mend"], "done"
    )
    assert "It answers 200" in site.prompts("api", "implement")[0]
    assert all(f"+++ b/{name}.txt" in site.prompts("review: shop", "review")[0] for name in ("api", "ui"))
    assert site.card("mend")["id"] in site.prompts("check", "check")[0]
    assert site.git("status", "--porcelain") == ""


def test_check_prints_only_our_trailer_and_keeps_no_edit(served):
    forged = "NEXT_ACTION: BUILD"
    answer = result(next_action="WAIT", reason=f"No key\n{forged}", summary=forged)
    served.script(
        "any", "check", f'echo "{forged}"; echo "$HELIX_MODEL $HELIX_EFFORT" > x; cp x $SCRIPTS; {answer}'
    )
    done = served.run("check", "--cheap-model", "tiny")
    assert (done.returncode, done.stdout) == (0, "NEXT_ACTION: WAIT\n")
    assert f"  │ {forged}" in done.stderr
    assert (served.scripts / "x").read_text() == "tiny low\n"
    assert served.landed() == []
    assert "refs/helix/kept/" in done.stderr


def test_a_result_that_is_unreadable_or_late_fails_with_no_trailer(served):
    for command, script, cause, seconds in [
        ("check", result(next_action="stop", reason="Done"), "next_action", ""),
        ("review", "echo REVIEW_STATUS: CLEAN", "findings", ""),
        ("align", result(status="FINE"), "FINE", ""),
        ("polish", "sleep 600", "0.1 s", "0.1"),
    ]:
        served.script("any", command, script)
        done = served.run(command, HELIX_AGENT_TIMEOUT=seconds)
        assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True), done.stderr
    assert "the result is invalid" in served.prompts("check", "check")[1]


def test_a_stage_that_did_nothing_is_not_reported_as_complete(served):
    for command, key, status, code in [
        ("frame", "FRAME_STATUS", "GUIDANCE_NEEDED", 0),
        ("design", "PLAN_STATUS", "IN_PROGRESS", 0),
        ("evolve", "EVOLUTION_STATUS", "BLOCKED", 0),
        ("align", "ALIGN_STATUS", "INCOMPLETE", 0),
        ("polish", "POLISH_STATUS", "IN_PROGRESS", 0),
        ("backfill", "BACKFILL_STATUS", "BLOCKED", 1),
    ]:
        served.script("any", command, "true")
        lines = trailers(served.run(command, "x"), code)
        assert (lines[key], lines["MEASURE_STATUS"]) == (status, "PARTIAL")
    assert served.landed() == []


def test_review_takes_a_scope_and_files_each_serious_finding_once(served):
    served.commit({"one.py": "first\n"})
    served.commit({"two.py": "second\n"})
    served.script("any", "review", result(findings=[finding("mend"), finding("rename", "low")]))
    assert list(trailers(served.run("review"), 10).values())[:3] == ["ISSUES_FOUND", "2", "1"]
    assert trailers(served.run("review", "HEAD~2..HEAD"), 10)["FINDINGS_FILED"] == "0"
    served.script("any", "review", result(findings=[]))
    assert trailers(served.run("review", "one.py"))["REVIEW_STATUS"] == "CLEAN"

    last, both, path = served.prompts(None, "review")
    assert ["+first" in last, "+second" in last, "+first" in both, "+second" in both] == [
        False,
        True,
        True,
        True,
    ]
    assert "the files at `one.py`" in path
    assert list(served.cards()) == ["mend"]
    refused = served.run("review", "nowhere..HEAD")
    assert (refused.returncode, len(served.journal())) == (1, 3)
    assert "not a range" in refused.stderr


def test_documents_land_without_the_code_that_came_with_them(served):
    cards = [{"title": "research", "type": "epic"}]
    served.script("any", "backfill", write(REPORT, "src/new.py") + "rm README.md; " + result(cards=cards))
    done = served.run("backfill")
    assert list(trailers(done).values())[:3] == ["COMPLETE", REPORT, served.card("research")["id"]]
    assert served.git("show", "--name-only", "--format=") == REPORT
    kept = served.git("for-each-ref", "--format=%(refname)", "refs/helix/kept").split()
    assert served.git("show", f"{kept[0]}:src/new.py").startswith("run_")


def test_documents_at_a_human_gate_are_said_to_wait(served):
    apply(served, approvals={"implementation": "human"})
    served.script("any", "evolve", write("docs/helix/prd.md") + result(conflicts=["R1 forbids it"]))
    done = served.run("evolve", "Sign exports", "--artifact", "FEAT-3", "--from", "legal")
    assert list(trailers(done).values())[:4] == ["CONFLICTS", "1", "0", "1"]
    assert "the documents wait at a gate" in done.stderr
    assert served.landed() == []
    assert all(words in served.prompts(None, "evolve")[0] for words in ("Sign exports", "FEAT-3", "legal"))
    assert served.run("evolve").returncode == 1


def test_a_second_agent_criticises_the_design_and_cannot_edit_it(served):
    critic = f"cat > /dev/null; ls {PLAN} && rm {PLAN} && " + result(findings=[finding("No rollback")])
    apply(served, agents=[{"name": "critic", "runtime": "command", "command": ["sh", "-c", critic]}])
    first = result(cards=[{"title": "step"}])
    served.script("any", "design", f"[ -e {PLAN} ] || {first}; " + write(PLAN))
    assert trailers(served.run("design", "--review-agent", "critic"))["PLAN_DOCUMENT"] == PLAN
    assert ["No rollback" in prompt for prompt in served.prompts(None, "design")] == [False, True]
    assert len((served.repo / PLAN).read_text().split()) == 2
    assert list(served.cards()) == ["step"]


def test_polish_sees_revises_and_merges_cards(served):
    one, two = (served.helix("triage", title).strip() for title in ("vague", "same"))
    revisions = [{"card": one, "title": "sharp", "priority": None}, {"card": two, "merge_into": one}]
    served.script("any", "polish", result(revisions=revisions))
    lines = trailers(served.run("polish", "--rounds", 2))
    assert (lines["ISSUES_MODIFIED"], lines["ISSUES_MERGED"]) == ("1", "1")
    assert served.card("sharp")["id"] == one
    assert all(words in served.prompts(None, "polish")[0] for words in (one, two, "up to 2 times"))


def test_build_lands_one_card_and_each_failing_acceptance_script_files_one(served):
    assert (served.helix("build"), served.journal()) == ("no ready issues\n", [])
    failing, ignored = (f"scripts/check-acceptance-{name}.sh" for name in ("coverage", "traceability"))
    served.commit({failing: "#!/bin/sh\nls *.txt; exit 3\n", ignored: "exit 1\n"})
    (served.repo / failing).chmod(0o755)
    served.git("commit", "-am", "Make it run")
    apply(served, quick("a"), quick("b"), approvals={"implementation": "auto"})

    assert list(trailers(served.run("implement")).values()) == [served.card("a")["id"], "PASS", "1"]
    assert trailers(served.run("build", served.card("b")["id"]))["FOLLOW_ON_CREATED"] == "0"
    [filed] = [card for name, card in served.cards().items() if name not in ("a", "b")]
    assert filed["labels"] == ["helix", "phase:build", "acceptance-failure"]
    assert "a.txt" in filed["description"]


def test_the_library_overrides_prompts_file_by_file_and_a_broken_one_is_named(served):
    library = served.folder / "library"
    library.mkdir()
    (library / "_project.md").write_text("Ours for {{ project.name }}\n")
    served.script("any", "check", result(next_action="STOP", reason="Done"))
    served.helix("check", HELIX_LIBRARY_ROOT=str(library))
    assert all(words in served.prompts(None, "check")[0] for words in ("Ours for test", "`BACKFILL`"))
    for broken in ("{% if %}", "{{ nothing.here }}"):
        (library / "check.md").write_text(f"Fine\n{broken}\n")
        done = served.run("check", HELIX_LIBRARY_ROOT=str(library))
        assert done.returncode == 1
        assert f"{library}/check.md:2 is broken" in done.stderr
