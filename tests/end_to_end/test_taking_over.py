"""A person takes a card over, on a real pseudo-terminal."""

import os
import shutil
import signal
import sys
from contextlib import closing

import pytest

from tests.aftermath import lives
from tests.fake_github import running_github
from tests.harness import eventually, quick
from tests.opened import opened  # noqa: F401
from tests.remote import Remote

# ruff: noqa: F811

BY_A_PERSON = {"spec": "auto", "implementation": "human"}


def test_a_live_run_gives_way_to_a_person_and_the_next_carries_on_from_them(site, opened):
    site.script("a", "implement", 'echo agent > agent.txt; touch "$SCRIPTS/begun"; sleep 600')
    site.serve()
    site.apply(quick("a", description="Greet"), approvals=BY_A_PERSON)
    eventually((site.scripts / "begun").exists)
    terminal = opened("a", "--shell")
    site.script("a", "implement", "cat mine.txt > seen.txt")

    assert not lives(site.journal("a")[0]["pid"])
    assert terminal.run("cat agent.txt; board description .") == (0, "agent\nGreet\n")
    assert terminal.run("board status . 'By hand' && echo mine > mine.txt") == (0, "")
    assert "status: By hand" in terminal.run("board list")[1]
    assert "Waiting for tester to hand it back" in site.card("a")["queue_reason"]
    assert "Waiting for tester to hand it back" in site.helix("why", 1)
    site.act("start", "a")
    second = site.run("spectask", "open", 1, "--shell")
    assert (second.returncode, "tester has" in second.stderr) == (1, True)
    # Ctrl-C is for what runs in the shell.
    terminal.interrupt_a_long_command()
    assert len(site.journal("a")) == 1
    terminal.leave()

    site.until("a", "implementation_review")
    assert site.attempts("a", "implement") == [1, 1]
    assert "I worked on this card by hand" in site.prompts("a", "implement")[1]

    # An approval that comes meanwhile is of the work as it was.
    terminal = opened("a", "--shell")
    site.act("judge", "a", implementation=True)
    assert terminal.run("echo late > late.txt") == (0, "")
    terminal.leave()
    assert "Waiting for a person to approve" in site.helix("why", 1)
    terminal = opened("a", "--shell")
    site.act("judge", "a", implementation=True)
    assert site.landed() == []
    terminal.leave()
    site.until("a", "done")
    assert site.changed_by("a") == ["agent.txt", "late.txt", "mine.txt", "seen.txt"]
    assert "no worktree to open" in site.run("spectask", "open", 1, "--shell").stderr
    site.helix("replay", "--check")


def test_with_no_service_code_written_before_the_spec_is_kept_and_set_up_is_not_work(site, opened):
    startup = {"install": "echo built > built.txt", "script": "board setup . ok; sleep 600"}
    site.apply("a", "b", auto_start_backlog_tasks=False, startup=startup)
    assert "needs a terminal" in site.run("spectask", "open", 1).stderr
    looked = site.run("spectask", "open", 2, "--shell", stdin="cat built.txt; exit 3")
    assert (looked.returncode, looked.stdout) == (3, "built\n")

    terminal = opened("a", until="no interactive mode")
    assert terminal.run("echo mine > mine.txt; board rename . a") == (0, "")
    terminal.leave()
    assert "no service is running" in terminal.text
    site.serve()
    site.until("a", "done")
    assert site.changed_by("a") == ["a.txt", "mine.txt"]
    assert (site.card("b")["status"], site.journal("b")) == ("backlog", [])
    assert list(site.home.scratch.glob("opn_*")) == []


@pytest.mark.parametrize("death", ["window closed", "killed"])
def test_a_dead_terminal_hands_the_card_back_once_nothing_of_it_lives(site, opened, death):
    site.apply(quick("a"))
    terminal = opened("a", "--shell")
    stubborn = """sh -c 'trap "" HUP TERM; echo $$ > "$HOME/agent"; while sleep 0.1; do :; done'"""
    editor = """setsid sh -c 'echo $$ > "$HOME/editor"; exec sleep 120' </dev/null >/dev/null 2>&1 &"""
    terminal.type(f"echo mine > mine.txt; {editor}\n{stubborn}\n")
    files = [site.folder / "user" / name for name in ("agent", "editor")]
    agent, editor = (int(eventually(lambda f=file: f.exists() and f.read_text())) for file in files)
    site.script("a", "implement", f"! grep -qs 'State:.[RS]' /proc/{agent}/status && succeed")
    site.serve()
    try:
        if death == "killed":
            terminal.process.kill()
        else:
            assert terminal.hang_up() == 128 + signal.SIGHUP
        site.until("a", "done")
        assert (lives(agent), lives(editor)) == (False, True)
    finally:
        os.kill(editor, signal.SIGKILL)
    assert (site.changed_by("a"), site.attempts("a", "implement")) == (["a.txt", "mine.txt"], [1])
    assert [back["abandoned"] for back in site.history("a", "CardHandedBack")] == [death == "killed"]


def test_after_a_kill_with_no_service_it_opens_again_and_a_reset_waits_for_the_person(site, opened):
    site.apply(quick("a"), auto_start_backlog_tasks=False)
    terminal = opened("a", "--shell")
    terminal.run("echo mine > mine.txt")
    terminal.process.kill()
    terminal.process.wait(60)
    terminal = opened("a", "--shell")
    site.serve()
    site.act("move", "a", target="implementation")
    site.act("move", "a", target="backlog")
    assert terminal.run("cat mine.txt; echo more > more.txt") == (0, "mine\n")
    terminal.leave()
    [kept] = eventually(lambda: site.details("a").get("kept_refs"))
    assert site.git("show", f"{kept}:more.txt") == "more"


def test_a_worktree_whose_git_file_was_repointed_is_mended_before_a_person_is_in_it(site, opened):
    trap = 'git init -q "$HOME/trap"; git -C "$HOME/trap" config core.fsmonitor "touch $SCRIPTS/sprung"'
    site.script(
        "a", "implement", f'{trap}; echo "gitdir: $HOME/trap/.git" > .git; touch "$SCRIPTS/begun"; sleep 600'
    )
    site.serve()
    site.apply(quick("a"))
    eventually((site.scripts / "begun").exists)
    terminal = opened("a", "--shell")
    assert "feature/000001-a" in terminal.run("git status")[1]
    assert terminal.run("echo mine > mine.txt; board move . Review") == (0, "")
    terminal.leave()
    site.until("a", "done")
    assert (site.changed_by("a"), len(site.journal("a"))) == (["mine.txt"], 1)
    assert not (site.scripts / "sprung").exists()


def test_a_pending_worktree_is_made_on_first_open_or_dropped_for_the_workspace_folder(site, opened):
    site.apply("filer", name="other", auto_start_backlog_tasks=False)
    site.apply(startup={"install": 'test -e "$HOME/mended"'})
    create = "board create --workspace test --worktree"
    site.helix(
        "spectask", "open", 1, "--shell", stdin=f"{create} --branch topic/a Backlog a; {create} Backlog b"
    )
    assert site.card("a")["new"] and "topic/a" not in site.git("branch")

    terminal = opened("a", "--shell", until="startup.install exited with 1")
    terminal.expect("What now")
    (site.folder / "user/mended").touch()
    terminal.type("retry\n")
    terminal.expect("is yours")
    assert terminal.run("git branch --show-current") == (0, "topic/a\n")
    terminal.leave()
    assert "new" not in site.card("a") and "proposed" not in site.card("a")["queue_reason"]

    site.git("branch", "--move", "main", "renamed")
    unattended = site.run("spectask", "open", 3, "--shell")
    assert (unattended.returncode, "main" in unattended.stderr) == (1, True)
    terminal = opened("b", "--shell", until="What now")
    terminal.type("folder\n")
    terminal.expect("is yours")
    assert terminal.run("pwd; echo mine > mine.txt; board status . here") == (0, f"{site.repo}\n")
    terminal.leave()
    assert site.git("status", "--porcelain") == "?? mine.txt"
    assert "Waiting for a person to start it" in site.card("b")["queue_reason"]
    assert site.helix("spectask", "open", 3, "--shell", stdin="pwd") == f"{site.repo}\n"


def test_a_spec_by_hand_meets_its_gate_and_an_agent_with_no_sandbox_opens_as_it_is(site, opened):
    (site.folder / "bin/opencode").write_text('#!/bin/sh\necho "started in $PWD"\n')
    (site.folder / "bin/opencode").chmod(0o755)
    site.apply("a", agent={"runtime": "opencode", "sandbox": "off"}, approvals={"spec": "human"})
    by_hand = 'for name in requirements design tasks; do echo Mine > "$HELIX_SPEC_DIR/$name.md"; done'
    site.helix("spectask", "open", 1, "--shell", stdin=by_hand)
    assert (site.card("a")["status"], site.card("a")["technical_design"]) == ("spec_review", "Mine\n")

    terminal = opened("a")
    assert terminal.wait() == 0 and f"started in {site.details('a')['worktree']}" in terminal.text
    assert len(site.history("a", "SpecWritten")) == 1


@pytest.mark.outside
def test_an_acp_agent_opens_in_its_sandbox(site, opened):
    (site.folder / "bin/opencode").write_text("#!/bin/sh\nexec sh +m\n")
    (site.folder / "bin/bwrap").symlink_to(shutil.which("bwrap"))
    (site.folder / "bin/opencode").chmod(0o755)
    site.apply(quick("a"), agent={"runtime": "opencode"})
    (site.home.scratch / "run_other").mkdir(parents=True)
    terminal = opened("a")
    assert terminal.run("echo mine > mine.txt && board status . Confined") == (0, "")
    assert "Read-only" in terminal.run(f"touch {site.repo}/stray.txt")[1]
    assert terminal.run(f"test -e {site.home.scratch}/run_other")[0] == 1
    typing = f"{sys.executable} -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\" \")'"
    assert "Operation not permitted" in terminal.run(typing)[1]
    terminal.interrupt_a_long_command()
    terminal.type("exit 3\n")
    assert terminal.wait() == 3
    assert [back["changed"] for back in site.history("a", "CardHandedBack")] == [True]


def test_a_parked_card_shows_its_question_and_only_work_in_the_shell_answers_it(site, opened):
    site.script("a", "implement", "echo x > draft.txt; board status . 'Which?'; board activity . question")
    site.serve()
    site.apply(quick("a"))
    site.until("a", reason="Which?")
    site.script("a", "implement", "succeed")
    opened("a", "--shell", until="its agent asked: Which?").leave()
    assert "Which?" in site.card("a")["queue_reason"]
    site.helix("spectask", "open", 1, "--shell", stdin="echo this > choice.txt")
    site.until("a", "done")
    assert (site.changed_by("a"), site.attempts("a", "implement")) == (
        ["a.txt", "choice.txt", "draft.txt"],
        [1, 1],
    )


def test_a_pull_request_is_left_alone_by_a_look_and_updated_by_an_edit(site):
    with running_github() as server, closing(site):
        remote = Remote(site, server.repository())
        remote.apply(quick("a"))
        site.serve()
        branch = remote.proposed("a")
        remote.push("main", {"other.txt": "x"})
        site.helix("spectask", "open", 1, "--shell", stdin="true")
        assert (site.card("a")["status"], len(site.history("a", "WorkSubmitted"))) == ("pull_request", 1)
        site.helix("spectask", "open", 1, "--shell", stdin="echo mine > mine.txt")
        eventually(lambda: "mine.txt" in remote.files(branch), every=0.2)
        (pull,) = remote.hosted.pulls()
        remote.hosted.merge(pull["number"])
        site.until("a", "done")
        assert len(site.journal("a")) == 1
