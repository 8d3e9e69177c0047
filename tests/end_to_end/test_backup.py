import io
import shutil

import pytest

from events.errors import HelixError
from orchestrator.backup.importing import import_home
from orchestrator.git.process import GitError
from orchestrator.git.repository import open_repository
from orchestrator.git.worktree import Worktree
from orchestrator.settings import Settings
from tests.harness import Site, eventually, gate, quick

HUMAN = {"implementation": "human"}


@pytest.fixture
def copy(tmp_path):
    site = Site(tmp_path.resolve() / "copy")
    yield site
    site.close()


@pytest.fixture
def backup(site):
    """Taken while `live` has uncommitted edits, `gated` is at its gate, and `dropped` has a kept ref."""
    site.script(
        "live", "implement", f"[ -e draft.txt ] || echo $HELIX_RUN_ID > draft.txt; echo hi; {gate('live')}"
    )
    site.apply(*map(quick, ("live", "gated", "dropped")), approvals=HUMAN, limits={"review": 0}, verify="ls")
    site.serve()
    site.until("gated", "implementation_review")
    site.until("dropped", "implementation_review")
    site.act("move", "dropped", target="done")
    eventually(lambda: site.history("dropped", "WorktreeCleared"))
    eventually(lambda: site.history("live", "AgentLaunched"))
    run = eventually(lambda: site.journal("live"))[0]["run_id"]
    eventually(lambda: "hi" in site.home.run_log(site.card("live")["id"], run).read_text())
    site.helix("export", "--with-files", "-o", site.folder / "backup.tgz")
    return site.folder / "backup.tgz"


def finish(home, scripts):
    scripts.release("live")
    home.call("projects.set_paused", paused=False, every=True)
    for name in ("gated", "live"):
        home.until(name, "implementation_review")
        home.act("judge", name, implementation=True)
    home.drained()


def test_a_board_moves_to_another_clone_and_carries_on_once_resumed(site, copy, backup):
    shutil.rmtree(copy.repo)
    site.git("clone", "--no-local", "--single-branch", str(site.repo), str(copy.repo))
    copy.git("config", "user.name", "colleague")
    copy.git("config", "user.email", "colleague@example.invalid")
    events, first_run = site.events(), site.journal("live")[0]["run_id"]
    site.stop()

    done = copy.run("import", backup, "--map-path", f"{site.repo}={copy.repo}")

    assert done.returncode == 0, done.stderr
    assert "scripted_agent.py" in done.stderr and "verify: ls" in done.stderr
    assert copy.events()[: len(events)] == events
    assert "hi" in copy.home.run_log(copy.card("live")["id"], first_run).read_text()
    assert copy.git("show", f"{copy.details('dropped')['kept_refs'][0]}:dropped.txt")
    copy.serve()
    assert "it was imported, and `helix resume` lets it run" in copy.card("live")["queue_reason"]
    assert len(copy.history("live", "RunDispatched")) == 1
    finish(copy, site)
    assert copy.git("show", "main:draft.txt") == first_run
    assert copy.changed_by("gated") == ["gated.txt"]
    assert site.attempts("live", "implement") == [1, 1]
    assert site.landed() == []


def belongings(site):
    records = {path: path.read_bytes() for path in site.repo.glob(".git/helix/*/record.json")}
    links = {path: path.read_bytes() for path in site.repo.glob(".git/worktrees/*/gitdir")}
    return (
        records,
        links,
        site.git("for-each-ref", "refs/heads"),
        sorted(site.home.root.glob("worktrees/*/*")),
    )


def test_a_copy_beside_its_live_original_leaves_all_of_the_original_alone(site, copy, backup):
    before = belongings(site)

    copy.helix("import", backup)
    copy.serve()
    for name in ("live", "gated"):
        assert (copy.home.worktree(copy.card(name)["id"]) / "README.md").exists()
        copy.act("move", name, target="done")
        eventually(lambda name=name: copy.history(name, "WorktreeCleared"))

    assert belongings(site) == before
    finish(site, site)
    assert site.changed_by("live") == ["draft.txt"]


def test_an_original_that_is_out_of_sight_gives_way_only_to_an_import_in_its_own_place(
    site, copy, backup, monkeypatch
):
    """One story, since each backup costs a service's start."""
    live, first_run = site.card("live")["id"], site.journal("live")[0]["run_id"]
    with backup.open("rb") as source, pytest.raises(HelixError, match="a service or another command"):
        import_home(site.home, Settings(), source, {})
    site.stop()
    site.act("move", "gated", target="done")
    lines = io.BytesIO(site.helix("export").encode())
    site.close()
    site.home.root.rename(site.folder / "unmounted")
    before, real_open, turns = belongings(site), Worktree.open, iter([True, False])

    def open_only_one(tree, *arguments):
        if next(turns):
            return real_open(tree, *arguments)
        raise GitError("the disk is full")

    # An import that fails half way undoes itself.
    with monkeypatch.context() as patch, backup.open("rb") as source, pytest.raises(GitError, match="full"):
        patch.setattr(Worktree, "open", open_only_one)
        import_home(copy.home, Settings(), source, {})
    assert (copy.events(), list(copy.home.root.glob("worktrees/*"))) == ([], [])
    assert belongings(site) == before

    # A copy does not take the original for lost, nor leave its sweep a worktree of the original's to clear.
    import_home(copy.home, Settings(), lines, {})
    assert copy.history("gated", "WorktreeCleared") == [{"kept_ref": None, "kept_beside": []}]
    Worktree(open_repository(str(site.repo)), copy.home.worktree(live)).remove("refs/helix/kept/x", None)
    assert belongings(site) == before

    # In the original's own place, the backup's edits win over the bare branch that is left there.
    with backup.open("rb") as source:
        import_home(site.home, Settings(), source, {})
    assert (site.home.worktree(live) / "draft.txt").read_text().strip() == first_run
    assert len(site.git("branch", "--list", "feature/*").split("\n")) == 2


def test_a_log_is_piped_in_and_replayed_without_its_repository(site, copy):
    site.apply("a", {"title": "b", "depends_on": ["a"]}, startup={"install": "echo \x1b[2J\nsecond"})
    at = len(site.events())
    board = site.json("replay", "--project", "test", "--at", at, "--json")
    lines = site.helix("export")
    shutil.rmtree(site.repo)

    done = copy.run("import", "-", stdin=lines)

    assert done.returncode == 0 and "none of its work was restored" in done.stderr
    assert "startup.install: echo \\x1b[2J\n    | second" in done.stderr
    assert copy.json("replay", "--project", "test", "--at", at, "--json") == board


def test_attachments_hosted_repositories_and_archived_work_move_to_the_new_home(site, copy):
    site.apply(quick("a"), repository=None)
    hosted = [site.call("repositories.host", name=name, project="test")["id"] for name in ("app", "lib")]
    (site.folder / "brief.txt").write_text("attached")
    site.helix("spectask", "attach", 1, site.folder / "brief.txt")
    copying = 'cat "$HELIX_ATTACHMENTS_DIR/brief.txt" >> ../lib/copy.txt'
    site.script("a", "implement", f"{copying}; {gate('a')}")
    site.serve()
    card = site.card("a")["id"]
    written = site.home.worktree(card) / "lib/copy.txt"
    eventually(lambda: written.exists() and written.read_text())
    site.helix("export", "--with-files", "-o", site.folder / "live.tgz")
    site.call("editing.archive", card=card)
    eventually(lambda: site.events(types=["WorktreeCleared"]))
    site.helix("export", "--with-files", "-o", site.folder / "archived.tgz")
    log_only = site.run("export")
    site.close()
    shutil.rmtree(site.home.root)
    site.release("a")

    assert "hosted repositories" in log_only.stderr
    assert "only an export made --with-files" in site.run("import", "-", stdin=log_only.stdout).stderr
    for name in ("live", "archived"):
        copy.helix("import", site.folder / f"{name}.tgz")
        copy.call("editing.archive", card=card, archived=False)
        copy.call("projects.set_paused", paused=False, every=True)
        copy.serve()
        copy.until("a", "done")
        assert copy.git(f"--git-dir={copy.home.hosted(hosted[1])}", "show", "main:copy.txt") == "attached" * 2
        copy.close()
        shutil.rmtree(copy.home.root)


def test_wrong_usage_is_refused(site):
    assert site.run("import").returncode == 2
    assert site.run("import", "-", "--map-path", "relative=/new").returncode == 2
    assert "own database" in site.run("export", "-o", site.home.database).stderr
