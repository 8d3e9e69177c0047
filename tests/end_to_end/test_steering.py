import psutil

from tests.aftermath import lives
from tests.harness import eventually, gate, quick

WORKS_ON = f"""
echo draft >> draft.txt
setsid sleep 300 & echo $! > "$SCRIPTS/$HELIX_CARD_NAME.new"
mv "$SCRIPTS/$HELIX_CARD_NAME.new" "$SCRIPTS/$HELIX_CARD_NAME.pid"
{gate("$HELIX_CARD_NAME")}
"""


def at_work(site, name):
    """The agent's process, and a child of it that has left its session."""
    file = site.scripts / f"{name}.pid"
    eventually(file.exists)
    processes = [psutil.Process(pid) for pid in (site.journal(name)[-1]["pid"], int(file.read_text()))]
    file.unlink()
    return processes


def living(processes):
    return [process for process in processes if process.is_running() and lives(process.pid)]


def kept_draft(site, name):
    [ref] = eventually(lambda: site.details(name).get("kept_refs"))
    return site.git("show", f"{ref}:draft.txt")


def test_stop_ends_the_whole_run_keeps_its_work_and_start_carries_on(site):
    site.script("a", "implement", WORKS_ON)
    site.serve()
    site.apply(quick("a"), quick("b"), limits={"implementation": 1})
    processes = at_work(site, "a")
    site.until("a", "implementation")
    site.act("start", "a")
    assert site.history("a", "CardStarted") == []

    site.helix("spectask", "stop", 1)
    assert living(processes) == []
    site.until("b", "done")
    assert "stopped it" in site.card("a")["queue_reason"]

    site.release("a")
    site.helix("spectask", "start", 1)
    site.until("a", "done")
    assert (site.repo / "draft.txt").read_text() == "draft\ndraft\n"
    assert site.attempts("a", "implement") == [1, 1]
    assert ["the work so far" in prompt for prompt in site.prompts("a", "implement")] == [False, True]


def test_a_move_to_backlog_or_done_ends_the_run_and_keeps_its_work_under_a_ref(site):
    site.script("any", "implement", WORKS_ON)
    site.serve()
    site.apply("reset", "closed", auto_start_backlog_tasks=False)
    for name, target in (("reset", "backlog"), ("closed", "done")):
        site.act("start", name)
        processes = at_work(site, name)
        assert site.act("move", name, target=target)["status"] == target
        assert living(processes) == []
        assert kept_draft(site, name) == "draft"
    assert site.landed() == []
    assert not list(site.home.root.glob("worktrees/*"))
    assert site.card("reset")["requirements_spec"] == ""

    site.release("reset")
    site.act("start", "reset")
    site.until("reset", "done")
    assert (site.repo / "draft.txt").read_text() == "draft\n"
    assert site.attempts("reset", "spec") == [1, 1]


def test_a_reset_under_auto_start_begins_afresh(site):
    site.script("a", "implement", WORKS_ON)
    site.serve()
    site.apply(quick("a"))
    first = at_work(site, "a")
    site.act("move", "a", target="backlog")
    at_work(site, "a")
    assert living(first) == []
    site.release("a")
    site.until("a", "done")
    assert kept_draft(site, "a") == site.git("show", "main:draft.txt") == "draft"


def test_a_move_launches_nothing_and_approves_nothing(site):
    site.serve()
    site.apply("a", approvals={"spec": "human"})
    site.until("a", "spec_review")
    assert "spec_approved" in site.helix("spectask", "move", 1, "spec_approved")
    site.act("move", "a", target="implementation")
    assert site.act("start", "a")["status"] == "spec_review"
    assert [run["stage"] for run in site.history("a", "RunDispatched")] == ["spec"]


def test_a_pause_lets_runs_finish_and_starts_and_lands_nothing(site):
    site.hold("a", "implement")
    site.serve()
    site.apply(quick("a"), quick("b"), limits={"implementation": 1})
    site.until("a", "implementation")
    assert site.helix("pause", "--reason", "release day") == "Paused test\n"
    site.release("a")
    site.until("a", "implementation_review", "release day")
    assert "release day" in site.card("b")["queue_reason"]
    assert len(site.events(types=["RunDispatched"])) == 1
    site.helix("resume")
    site.drained()
    assert len(site.landed()) == 2
