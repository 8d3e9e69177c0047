"""Old transcripts are pruned and abandoned worktrees shelved, and no unlanded work is lost."""

from contextlib import closing

from tests.harness import eventually, gate, quick
from workers.chores.retention import DAY_MS, retain


def retain_after(site, days, **settings):
    with closing(site.engine()) as engine:
        now = engine.clock()
        engine.clock = lambda: now + days * DAY_MS
        engine.settings = engine.settings.model_copy(update=settings)
        retain(engine)


def test_only_a_long_finished_card_loses_its_transcripts_and_says_so(site):
    site.script("done", "implement", "echo words of the agent; succeed")
    site.apply(quick("done"), "waiting", approvals={"spec": "human", "implementation": "auto"})
    site.serve()
    done, waiting = site.until("done", "done")["id"], site.until("waiting", "spec_review")["id"]
    site.stop()

    retain_after(site, 89)
    retain_after(site, 1000, keep_transcripts=0)
    assert "words of the agent" in site.helix("logs", done)

    retain_after(site, 91)
    assert [folder.name for folder in site.home.runs.iterdir()] == [waiting]
    assert site.home.worktree(waiting).exists()
    logs = site.helix("logs", done)
    assert "transcript was pruned at" in logs and "HELIX_KEEP_TRANSCRIPTS" in logs
    raw = site.run("logs", done, "--raw")
    assert raw.returncode == 1 and "transcript was pruned at" in raw.stderr
    run = site.history("done", "RunDispatched")[0]["run_id"]
    (block,) = site.call("transcripts.page", card=done, run=run)["blocks"]
    assert block["kind"] == "notice" and "pruned" in block["text"]


def test_an_abandoned_worktree_is_shelved_and_its_next_run_has_the_work(site):
    site.script("any", "implement", f"echo begun > draft.txt; {gate('never')}")
    site.apply(quick("left"), quick("kept"))
    site.serve()
    trees = {name: site.home.worktree(site.card(name)["id"]) for name in ("left", "kept")}
    for name, tree in trees.items():
        eventually((tree / "draft.txt").exists)
        site.act("stop", name)
        eventually(lambda name=name: site.history(name, "RunEnded"))
    site.call("editing.update", card=site.card("kept")["id"], changes={"keep_alive": True})
    site.stop()
    (trees["left"] / "later.txt").write_text("never committed\n")
    retain_after(site, 29)
    assert not site.history("left", "WorktreeShelved")

    site.serve(HELIX_KEEP_WORKTREES="0.000000001")
    eventually(lambda: site.history("left", "WorktreeCleared"))
    assert not trees["left"].exists() and trees["kept"].exists()

    site.script("left", "implement", "succeed")
    site.act("start", "left")
    site.until("left", "done")
    assert {"draft.txt", "later.txt"} <= set(site.changed_by("left"))
    site.helix("replay", "--check")
