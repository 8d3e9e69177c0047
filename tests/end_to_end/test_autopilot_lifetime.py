"""`helix run` when it is killed, beside other services and runs, and on a working copy that is in use."""

import signal

import pytest

from tests.aftermath import lives, processes_of
from tests.cockpit import finished, flying, install_fakes, stages, tracker, triage, well_behaved
from tests.harness import Site, eventually, quick, result


@pytest.fixture(autouse=True)
def _scripted(site):
    well_behaved(site)
    yield
    site.close()
    eventually(lambda: not site.home.is_claimed())


def sleepers(site):
    return [process for process in processes_of(site) if process.info["name"] == "sleep"]


def test_with_no_yaml_and_no_service(site):
    install_fakes(site, "codex")
    card = site.helix("triage", "Add a --json flag").strip()
    assert site.helix("next") == card + "\n"
    site.git("switch", "--create", "other")
    refused = site.run("run")
    assert refused.returncode == 1 and not stages(site)
    assert "git switch main" in refused.stderr and "helix project base other" in refused.stderr
    site.git("switch", "main")
    site.helix("run")
    assert site.landed() == [card] and (site.repo / "Add a --json flag.txt").exists()
    assert not site.home.is_claimed() and site.git("status", "--porcelain") == ""
    assert len(site.git("worktree", "list").splitlines()) == 1
    assert site.helix("next") == "no ready issues\n"


def test_killed_again_and_again_it_repeats_no_finished_work(site):
    ids = tracker(site, "a", "b", "c", "d")
    site.script("b", "implement", 'echo "$HELIX_RUN_ID" >> begun; [ $(wc -l < begun) = 4 ] || sleep 600')
    for how in ("alone", "with its service", "by Ctrl-C"):
        with flying(site, "--max-cycles", "3", until="b") as run:
            sleeper = eventually(lambda: sleepers(site))[0]
            service = next(each for each in sleeper.parents() if each.cwd() == str(site.home.root))
            if how == "with its service":
                # It would otherwise notice, and might be gone before it is killed.
                service.suspend()
            run.send_signal(signal.SIGINT if how == "by Ctrl-C" else signal.SIGKILL)
            if how == "with its service":
                service.kill()
            finished(run, 130 if how == "by Ctrl-C" else -signal.SIGKILL)
        eventually(lambda service=service: not processes_of(site) and not lives(service.pid))
        status = site.call("lifecycle.status", project="test")
        assert (status["run"]["stop_reason"], status["active_run"]) == ("interrupted", None)
    assert "reached max cycles (3)" in site.run("run", "--max-cycles", 3).stderr
    assert (stages(site), site.landed()) == (["a", "b", "b", "b", "b", "c"], ids[:3])
    assert site.attempts("b", "implement") == [1] * 4
    site.helix("replay", "--check")


def test_the_users_uncommitted_work_survives(site):
    site.commit({"staged": "old\n", ".gitignore": "ignored\n"})
    _, clash, fine = tracker(site, "fails", "clash", "fine")
    site.script("fails", "implement", "echo mess > README.md; git clean -fdx; exit 1")
    site.script("clash", "implement", "echo theirs > README.md")
    mine = {name: f"my {name}\n" for name in ("README.md", "staged", "untracked", "ignored")}
    for name, text in mine.items():
        (site.repo / name).write_text(text)
    site.git("add", "staged")
    before = site.git("status", "--porcelain")
    done = site.run("run")
    assert done.returncode == 0 and "README.md" in done.stderr.partition("BLOCKERS (2 issues)")[2]
    assert {name: (site.repo / name).read_text() for name in mine} == mine
    assert (site.git("status", "--porcelain"), site.landed()) == (before, [fine])
    site.git("checkout", "README.md")
    site.helix("run")
    assert site.landed() == [fine, clash] and stages(site).count("clash") == 1


def test_beside_a_service_that_starts_cards_by_itself(site):
    site.serve()
    site.script("any", "implement", 'until [ -e "$SCRIPTS/all.go" ]; do sleep 0.02; done; succeed')
    site.apply(*map(quick, "abcdef"), limits={"implementation": 2})
    triage(site, "last", deps=[site.card("f")["id"]])
    with flying(site) as run:
        eventually(lambda: site.events(types=["AutopilotStarted"]))
        assert "already at work" in site.run("run").stderr
        site.release("all")
        assert "stopping after check returned STOP" in finished(run)
    assert sorted(set(stages(site)) - {"review", "check"}) == [*"abcdef", "last"]
    assert len(site.journal(stage="implement")) == len(site.landed()) == 7

    tracker(site, "dropped")
    site.hold("dropped", "implement")
    for how in (signal.SIGTERM, signal.SIGKILL):
        with flying(site, until="dropped") as run:
            site.apply()
            run.send_signal(how)
            if how == signal.SIGTERM:
                finished(run, 130)
                assert not processes_of(site)
        eventually(lambda: not processes_of(site))
        site.until("dropped", reason="Waiting for `helix run`")
    assert stages(site).count("dropped") == 2


def test_beside_a_run_in_another_repository_and_then_under_helix_serve(site):
    other = Site(site.folder / "other")
    (first,) = tracker(site, "a")
    second, third = tracker(site, "b", "c", name="other", repository={"url": str(other.repo)})
    for name in "abc":
        site.hold(name, "implement")
    with flying(site, until="a") as one, flying(site, until="b", cwd=other.repo) as two:
        site.release("a")
        finished(one)
        site.release("b")
        eventually(lambda: site.journal("c"))
        site.serve()
        site.release("c")
        assert "2 attempted, 2 completed" in finished(two)
    assert (site.landed(), other.landed()) == ([first], [second, third])
    assert site.attempts("b", "implement") == [1] and set(site.attempts("c", "implement")) == {1}


def test_status_during_a_run_and_its_history_afterwards(site, tmp_path):
    tracker(site, "bad")
    epic = triage(site, "epic", type="epic")
    _, second = (triage(site, name, parent=epic) for name in "ab")
    site.script("bad", "implement", "exit 1")
    site.script(
        "a", "review", result(findings=[{"title": "leak", "description": "Here", "severity": "high"}])
    )
    site.hold("b", "implement")
    site.serve()
    with flying(site, "--review-threshold", "0", "--review-every", "3", until="b") as run:
        status = site.json("status", "--json")
        assert [card["id"] for card in status["claimed"]] == [status["run"]["current_issue"]] == [second]
        assert (status["run"]["focused_epic"], status["run"]["completed_cycles"]) == (epic, 1)
        assert (status["run"]["stop_reason"], status["active_run"]["pid"]) == (None, run.pid)
        assert [card["title"] for card in status["blocked"]] == ["bad"]
        assert f"Focused epic: {epic}" in site.helix("status")
        site.release("b")
        finished(run)
    assert stages(site)[4:] == ["a", "review", "b", "review", "review", "align", "leak", "review", "check"]
    text = site.helix("status")
    for line in (
        "Claimed: none",
        "Cycles: 4 completed",
        "Tokens: 770",
        "Stop reason: blocked (stopping after",
    ):
        assert line in text
    story = site.helix("replay")
    assert "EpicCompleted" in story and story.endswith("stopping after check returned STOP\n  Because\n")
    assert site.json("why", epic, "--json")["reason"] == "Done: the cards under it did its work"
    assert "CardTaken" in site.helix("replay", second) and "bad" in site.helix("why")
    assert "leak" in site.helix("report")
    site.helix("replay", "--check")
    simulation = site.json("simulate", "--json")
    assert (simulation["cards"], simulation["simulated"]) == (3, simulation["recorded"])
    site.stop()
    elsewhere = {"HELIX_HOME": str(tmp_path / "elsewhere")}
    site.helix("export", "--with-files", "--output", tmp_path / "backup.tar.gz")
    site.helix("import", tmp_path / "backup.tar.gz", **elsewhere)
    assert (site.helix("status", **elsewhere), site.helix("replay", **elsewhere)) == (text, story)
