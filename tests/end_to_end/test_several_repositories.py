"""A project with a primary repository, `repo`, and a second one, `lib`."""

import signal

import pytest

from events.config import Runtime
from events.errors import HelixError
from tests.harness import Site, eventually, quick
from tests.real_agents import real_environment
from tests.standin import StandIn

GATED = {"spec": "auto", "implementation": "human"}
BOTH = "echo app > a.txt; echo lib > ../lib/a.txt"


@pytest.fixture
def lib(tmp_path):
    other = Site(tmp_path.resolve() / "other")
    other.repo = other.repo.rename(other.folder / "lib")
    return other


def apply(site, lib, *tasks, **spec):
    repositories = [{"url": str(lib.repo), "branch": "main"}, {"url": str(site.repo), "primary": True}]
    site.apply(*tasks, repository=None, repositories=repositories, **spec)


def approve(site, name):
    site.until(name, "implementation_review")
    site.act("judge", name, implementation=True)


def test_a_card_lands_one_commit_in_each_repository_that_it_changed(site, lib):
    site.script("a", "implement", BOTH)
    site.script("b", "implement", "echo b > ../lib/b.txt")
    site.script("a", "review", 'grep lib ../lib/a.txt && echo \'{"findings": []}\' > "$HELIX_RESULT_FILE"')
    site.script("b", "review", 'echo \'{"findings": []}\' > "$HELIX_RESULT_FILE"')
    site.serve()
    apply(
        site,
        lib,
        "a",
        quick("b", depends_on=["a"]),
        approvals={"spec": "auto", "implementation": "agent"},
        startup={"install": "touch ../lib/installed"},
        verify="grep app a.txt; grep lib ../lib/a.txt",
    )
    site.drained()

    a, b = (site.card(name)["id"] for name in "ab")
    assert (site.landed(), lib.landed()) == ([a], [a, b])
    assert lib.git("ls-files").split() == ["README.md", "a.txt", "b.txt"]
    assert site.git("branch", "--list", "helix-specs") and not lib.git("branch", "--list", "helix-specs")
    assert f"- lib: `{site.home.worktree(a)}/lib`" in site.prompts("a", "implement")[0]
    assert "+lib" in site.prompts("a", "review")[0]
    diff = site.helix("spectask", "diff", 1)
    assert "+++ b/repo/a.txt" in diff and "+++ b/lib/a.txt" in diff
    assert f"{lib.repo}, in a fresh worktree" in site.run("doctor").stdout
    eventually(lambda: len(site.events(types=["WorktreeCleared"])) == 2)
    assert list(site.home.root.glob("worktrees/*")) == [] and lib.git("branch") == "* main"


def test_a_conflict_or_an_obstacle_in_the_second_moves_neither_base(site, lib):
    site.script("a", "implement", f"{BOTH}; echo $HELIX_ATTEMPT > ../lib/README.md")
    site.serve()
    apply(site, lib, quick("a"), approvals=GATED)
    site.until("a", "implementation_review")
    with pytest.raises(HelixError, match="has a worktree"):
        site.apply()
    lib.commit({"README.md": "the user's"})
    (lib.repo / "a.txt").write_text("in the way")
    approve(site, "a")
    eventually(lambda: len(site.history("a", "WorkSubmitted")) == 2)
    assert "- ../lib/README.md" in site.prompts("a", "implement")[1]
    approve(site, "a")
    assert str(lib.repo) in site.until("a", reason="a.txt")["queue_reason"]
    assert site.landed() == lib.landed() == []
    (lib.repo / "a.txt").unlink()
    assert [site.until("a", "done")["id"]] == site.landed() == lib.landed()


def test_a_landing_that_stops_half_way_and_then_crashes_lands_nothing_twice(site, lib):
    site.script("a", "implement", BOTH)
    git = site.folder / "bin/git"
    real = git.resolve()
    git.unlink()
    # The second base is not checked out, so only it is moved by `update-ref`.
    git.write_text(
        f"""#!/bin/sh\ncase "$*" in *"update-ref -m helix: land"*) exit 1;; esac\nexec {real} "$@"\n"""
    )
    git.chmod(0o755)
    lib.git("switch", "-c", "elsewhere")
    site.serve()
    apply(site, lib, quick("a"), verify="ls a.txt ../lib/a.txt")
    eventually(lambda: site.history("a", "LandingBlocked"))
    site.stop(signal.SIGKILL)
    card = site.card("a")
    assert (site.landed(), lib.landed(), card["status"]) == ([card["id"]], [], "implementation_review")
    git.unlink()
    git.symlink_to(real)
    lib.git("switch", "main")
    for each in (site, lib):
        each.commit({"user.txt": "meanwhile"})
    site.act("stop", "a")
    site.act("start", "a")
    site.serve()
    site.until("a", "done")
    assert site.landed() == lib.landed() == [card["id"]]
    assert site.changed_by("a") == ["a.txt"]


def test_with_no_verify_the_usual_check_of_each_must_pass(site, lib):
    go = site.folder / "bin/go"
    go.write_text('#!/bin/sh\n[ "$1" != test ] || cat mended\n')
    go.chmod(0o755)
    site.commit({"go.mod": "module app\n", "mended": ""})
    lib.commit({"go.mod": "module lib\n"})
    site.serve()
    apply(site, lib, quick("a"), verify=None)
    site.until("a", reason="fails on the untouched main in repo and main in lib")
    lib.commit({"mended": ""})
    site.call("projects.set_paused", paused=False)
    assert [site.until("a", "done")["id"]] == site.landed()


@pytest.mark.outside
@pytest.mark.parametrize(("runtime", "provider"), [(Runtime.CODEX, "standin"), (Runtime.CLAUDE, "anthropic")])
def test_a_sandboxed_agent_reads_an_attachment_and_edits_the_second_repository(site, lib, runtime, provider):
    with StandIn() as model:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", model.port) | ours
        copy = f'cat "$HELIX_ATTACHMENTS_DIR/brief.txt" {site.home.attachments}/* > ../lib/copy.txt'
        model.play([{"shell": copy}, {"text": "Done."}])
        apply(site, lib, quick("a"), agent={"runtime": runtime.value, "provider": provider})
        (site.folder / "brief.txt").write_text("attached")
        site.helix("spectask", "attach", 1, site.folder / "brief.txt")
        site.serve()
        card = site.until("a", "done")
    assert (site.landed(), lib.landed()) == ([], [card["id"]])
    assert lib.git("ls-files").split() == ["README.md", "copy.txt"]
    assert lib.git("show", "main:copy.txt") == "attached"
