"""Differently stuck cards: `why` names the true cause of each, and the step that it suggests works."""

import signal
import subprocess

from tests.harness import eventually


def quick(title, **task):
    return {"title": title, "just_do_it": True, **task}


def why(site, name):
    return site.call("why.explain", card=site.card(name)["id"])


def take(site, step):
    site.put_helix_on_the_path()
    subprocess.run(
        step, shell=True, check=True, env=site.environment, cwd=site.folder, capture_output=True, timeout=60
    )


def test_a_full_lane(site):
    site.hold("holder", "implement")
    site.apply(quick("holder"), quick("next"), quick("last"), limits={"implementation": 1})
    site.serve()
    eventually(lambda: site.journal("holder"))

    answer = site.json("why", 2, "--json")
    assert answer["status"] == "backlog"
    assert answer["reason"] == "Waiting for implementation capacity (limit 1)"
    assert answer["blocked_by"] == [site.card("holder")["id"]]
    assert (answer["place"], why(site, "last")["place"]) == (1, 2)
    assert 'The implementation lane is held by:\n  #1 "holder" is in implementation' in site.helix("why", 2)
    assert why(site, "holder")["reason"].startswith("Running")

    take(site, answer["next_step"])
    site.until("next", "done")
    assert why(site, "next")["next_step"] is None


def test_a_gate_and_the_review_lane_that_it_fills(site):
    site.apply("gated", "behind", limits={"planning": 1, "review": 1}, approvals={"implementation": "auto"})
    site.serve()
    site.until("gated", "spec_review")

    behind, gated = why(site, "behind"), why(site, "gated")
    assert (behind["cause"], behind["blocked_by"]) == ("review", [gated["id"]])
    assert behind["holders"][0]["next_step"] == gated["next_step"]
    assert (gated["reason"], gated["blocked_by"]) == ("Waiting for a person to approve its spec", [])

    take(site, behind["next_step"])
    site.until("behind", "spec_review")
    take(site, gated["next_step"])
    site.until("gated", "done")


def test_a_chain_of_dependencies_that_ends_in_a_failed_card(site):
    site.script("root", "implement", "echo the compiler is missing >&2; exit 3")
    chain = [quick(f"link{n}", depends_on=[f"link{n - 1}" if n else "root"]) for n in range(9)]
    site.apply(quick("root"), *chain, quick("apart"))
    site.serve()
    root = site.until("root", "implementation_failed")
    site.until("apart", "done")

    near, far = why(site, "link0"), why(site, "link8")
    assert (near["reason"], near["blocked_by"]) == ('Waiting for dependency "root"', [root["id"]])
    assert far["blocked_by"] == [site.card("link7")["id"]]
    assert [card["name"] for card in far["chain"]] == [*(f"link{n}" for n in range(7, -1, -1)), "root"]
    assert far["next_step"] == near["next_step"]
    assert "the compiler is missing" in site.helix("why", far["id"])
    [needs] = site.json("why", "--json")
    assert (needs["id"], needs["holds_up"]) == (root["id"], 9)

    site.script("root", "implement", "succeed")
    take(site, far["next_step"])
    site.drained()


def test_a_chain_that_ends_in_a_card_that_nobody_started(site):
    tasks = quick("a"), quick("b", depends_on=["a"])
    site.apply(*tasks, auto_start_backlog_tasks=False)
    site.serve()
    site.call("cards.start", card="2")

    answer = why(site, "b")
    assert [(card["name"], card["cause"]) for card in answer["chain"]] == [("a", "not_started")]
    take(site, answer["next_step"])
    site.drained()


def test_a_card_moved_by_hand_with_no_service(site):
    site.apply(quick("moved"), quick("queued"))
    site.call("cards.move", card="1", target="implementation")

    moved, queued = why(site, "moved"), why(site, "queued")
    assert "moved it to implementation by hand" in moved["reason"]
    assert "no service is running" in queued["reason"]
    assert queued["next_step"] == "helix serve"
    assert "nothing moves until `helix serve`" in site.helix("why", 1)

    site.serve()
    site.until("queued", "done")
    assert site.journal("moved") == []
    take(site, moved["next_step"])
    site.drained()


def test_no_free_worker_and_then_a_dead_one(site):
    site.hold("busy", "implement")
    site.hold("waiting", "implement")
    site.apply(quick("busy"), quick("waiting"))
    site.serve("--workers", 1)
    eventually(lambda: site.journal("busy"))

    answer = why(site, "waiting")
    assert (answer["reason"], answer["blocked_by"]) == ("Waiting for a worker", [])
    assert [holder["name"] for holder in answer["holders"]] == ["busy"]
    take(site, answer["next_step"])
    eventually(lambda: site.journal("waiting"))

    site.stop(signal.SIGKILL)
    answer = why(site, "waiting")
    assert "its last one died" in answer["reason"]
    assert answer["next_step"] == "helix serve"
    site.release("waiting")
    site.serve()
    site.until("waiting", "done")


def test_a_paused_agent(site):
    site.script(
        "limited", "implement", """echo '{"retry_after_seconds": 3600}' > "$HELIX_RESULT_FILE"; exit 75"""
    )
    site.apply(quick("limited"))
    site.serve()
    site.until("limited", reason="rate limit")

    answer = why(site, "limited")
    assert answer["reason"].startswith("Waiting for a rate limit on command to lift (resumes at 2")
    site.script("limited", "implement", "succeed")
    take(site, answer["next_step"])
    site.drained()


def test_a_back_off(site):
    site.script("flaky", "implement", "echo try later >&2; exit 1")
    site.apply(quick("flaky"))
    site.serve(HELIX_BACKOFF_SLEEP="3600")
    site.until("flaky", reason="Waiting for a retry")

    answer = why(site, "flaky")
    assert "try later" in answer["reason"]
    site.script("flaky", "implement", "succeed")
    take(site, answer["next_step"])
    site.drained()


def test_the_morning_page_and_the_list_of_what_needs_a_person(site):
    usage = '{"usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.25}}'
    spend = f"echo '{usage}' > $HELIX_RESULT_FILE;"
    site.script("any", "implement", f"{spend} succeed")
    site.script("bad", "implement", f"{spend} echo no luck >&2; exit 1")
    site.apply(
        "gated",
        quick("good"),
        quick("bad"),
        quick("after", depends_on=["bad"]),
        approvals={"implementation": "auto"},
    )
    site.serve()
    for name, status in (("gated", "spec_review"), ("good", "done"), ("bad", "implementation_failed")):
        site.until(name, status)

    [page] = site.json("report", "--since", "12h", "--json")
    assert [(card["name"], card["usage"]["cost_usd"]) for card in page["landed"]] == [("good", 0.25)]
    assert [(card["name"], card["usage"]["cost_usd"]) for card in page["failed"]] == [("bad", 1.0)]
    assert page["waiting"] == {"gate": 1, "failed": 1, "dependency": 1}
    assert (page["runs"], page["usage"]["cost_usd"], page["usage"]["input_tokens"]) == (6, 1.25, 4500)
    assert [item["name"] for item in page["needs_a_person"]] == ["bad", "gated"]
    assert "$1.2500" in site.helix("report")
    assert site.helix("why").startswith('#3 "bad": Failed: ')
    [later] = site.json("report", "--since", site.events()[-1]["position"], "--json")
    assert (later["landed"], later["runs"]) == ([], 0)


def test_a_dependency_that_was_archived_and_then_deleted(site):
    site.apply(quick("gone"), quick("left", depends_on=["gone"]))
    site.call("editing.archive", card="1")
    site.serve()
    assert why(site, "left")["next_step"].endswith("--undo")

    site.call("editing.delete", card="1")
    take(site, why(site, "left")["next_step"])
    site.drained()
