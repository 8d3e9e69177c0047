from tests.harness import eventually, quick

GATED = {"spec": "auto", "implementation": "human"}


def approve(site, name):
    site.until(name, "implementation_review")
    site.act("judge", name, implementation=True)


def at_the_gate_again(site, name):
    eventually(lambda: len(site.history(name, "WorkSubmitted")) == 2)


def test_a_red_verify_sends_the_work_back_and_the_repair_meets_the_gate_again(site):
    site.script("a", "implement", '[ "$HELIX_ATTEMPT" = 1 ] && echo bad > a.txt || echo good > a.txt')
    site.serve()
    site.apply(quick("a"), approvals=GATED, verify="! cat a.txt user.txt || grep -q good a.txt")
    site.until("a", "implementation_review")
    site.commit({"user.txt": "by the user\n"})
    approve(site, "a")
    at_the_gate_again(site, "a")
    assert "bad\nby the user" in site.prompts("a", "implement")[1]
    assert (site.landed(), len(site.history("a", "WorkApproved"))) == ([], 1)
    approve(site, "a")
    site.until("a", "done")
    assert site.changed_by("a") == ["a.txt"]
    assert site.git("rev-list", "--count", "main") == "3"


def test_a_card_that_never_passes_fails_after_four_repairs_and_the_rest_land(site):
    site.serve()
    site.apply(quick("bad"), quick("good"), approvals=GATED, verify="! ls bad.txt rule.txt")
    site.until("bad", "implementation_review")
    site.commit({"rule.txt": "no bad.txt"})
    approve(site, "bad")
    approve(site, "good")
    assert "bad.txt" in site.until("bad", "implementation_failed")["metadata"]["error"]
    assert site.attempts("bad", "implement") == [1, 2, 3, 4, 5]
    assert [site.until("good", "done")["id"]] == site.landed()


def test_a_conflict_is_repaired_and_markers_never_land(site):
    write = 'echo "$HELIX_CARD_NAME" > README.md'
    site.script("any", "implement", f"case $HELIX_ATTEMPT in 1) {write};; 3) echo both > README.md;; esac")
    site.serve()
    site.apply(quick("a"), quick("b"), approvals=GATED)
    site.until("b", "implementation_review")
    approve(site, "a")
    approve(site, "b")
    at_the_gate_again(site, "b")
    _, repair, retry = site.prompts("b", "implement")
    assert "- README.md" in repair
    assert "Conflict markers remain in README.md" in retry
    approve(site, "b")
    site.drained()
    assert (site.repo / "README.md").read_text() == "both\n"


def test_a_users_uncommitted_file_holds_back_only_its_card_until_it_is_out_of_the_way(site):
    (site.repo / "a.txt").write_text("the user's")
    (site.repo / "README.md").write_text("unrelated")
    site.serve()
    site.apply(quick("a"), quick("b"), limits={"implementation": 1})
    site.until("a", "implementation_review", "a.txt")
    site.until("b", "done")
    assert (site.repo / "a.txt").read_text() == "the user's"
    (site.repo / "a.txt").unlink()
    site.until("a", "done")
    assert (site.repo / "README.md").read_text() == "unrelated"
    assert site.attempts("a", "implement") == [1]


def test_commits_that_the_user_dropped_do_not_come_back_with_a_card(site):
    site.commit({"secret": "key"})
    site.serve()
    site.apply(quick("a"), approvals=GATED)
    site.until("a", "implementation_review")
    site.git("reset", "--hard", "HEAD~")
    approve(site, "a")
    site.until("a", "done")
    assert site.git("ls-files").split() == ["README.md", "a.txt"]


def test_a_usual_check_that_fails_on_the_untouched_base_is_told_before_any_agent_runs(site):
    go = site.folder / "bin/go"
    go.write_text('#!/bin/sh\n[ "$1" != test ] || cat mended\n')
    go.chmod(0o755)
    site.commit({"go.mod": "module example\n"})
    site.serve()
    applied = site.apply("a", "b", verify=None)
    assert "go test ./..." in applied["notices"][0]
    for name in "ab":
        site.until(name, reason="fails on the untouched main")
    assert site.journal() == []

    site.commit({"mended": "yes"})
    site.call("projects.set_paused", paused=False)
    site.drained()
    assert site.attempts("a", "spec") == site.attempts("b", "spec") == [1]
