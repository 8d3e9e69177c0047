import shlex
import sys

import pytest


@pytest.fixture
def remote(site):
    """Gives a function by which someone else pushes a file."""
    bare, theirs = str(site.folder / "remote.git"), site.folder / "theirs"
    site.git("clone", "--bare", ".", bare)
    site.git("remote", "add", "origin", bare)
    site.git("push", "--set-upstream", "origin", "main")
    site.git("clone", bare, str(theirs))

    def push(name):
        (theirs / name).write_text("theirs\n")
        site.git("-C", theirs, "add", name)
        site.git(
            "-C", theirs, "-c", "user.name=o", "-c", "user.email=o@example.invalid", "commit", "-m", name
        )
        site.git("-C", theirs, "push")

    return push


def write(site, files):
    for name, text in files.items():
        (site.repo / name).write_text(text)


def hook(site, name, shell):
    path = site.repo / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell}\n")
    path.chmod(0o755)
    return path


def pushed(site):
    return site.git("-C", site.folder / "remote.git", "log", "--format=%s", "main").split("\n")


def test_new_files_are_committed_rebased_and_pushed_and_the_card_is_closed(site, remote):
    title = "A long title " * 6 + "ends"
    site.apply(title, verify="test -e new.txt")
    remote("other.txt")
    write(site, {"new.txt": "new\n"})
    assert "pushed to origin" in site.helix("commit", "1")
    card = site.card(title)
    assert pushed(site) == [f"{card['id']} {title}"[:72].strip(), "other.txt", "By the user"]
    assert (card["status"], site.git("status", "--porcelain")) == ("done", "")
    again = site.run("commit")
    assert (again.returncode, again.stderr) == (1, "helix: nothing to commit\n")


def test_after_a_red_gate_the_fix_is_what_gets_committed(site):
    site.apply("a", verify="grep -q good work.txt && true\ntrue")
    write(site, {"work.txt": "bad\n"})
    assert site.run("commit", "1").returncode == 1
    assert (site.card("a")["status"], site.git("status", "--porcelain")) == ("backlog", "?? work.txt")
    write(site, {"work.txt": "good\n"})
    assert "no remote" in site.run("commit", "1").stderr
    assert (site.card("a")["status"], site.git("show", "HEAD:work.txt")) == ("done", "good")


def test_the_users_hook_can_refuse_the_commit(site):
    site.apply("a")
    hook(site, "pre-commit", "echo not today; exit 1")
    write(site, {"work.txt": "work\n"})
    done = site.run("commit", "1")
    assert (done.returncode, site.card("a")["status"]) == (1, "backlog")
    assert "not today" in done.stderr


def test_a_second_try_finishes_a_failed_push_and_spares_unstaged_edits(site, remote):
    site.apply("a")
    remote("other.txt")
    refusing = hook(site, "pre-push", "exit 1")
    write(site, {"work.txt": "work\n", "README.md": "mine\n"})
    site.git("add", "work.txt")
    done = site.run("commit", "1")
    assert (done.returncode, done.stdout, site.card("a")["status"]) == (1, "", "backlog")
    refusing.unlink()
    site.helix("commit", "1")
    assert (site.card("a")["status"], len(pushed(site))) == ("done", 3)
    assert site.git("diff", "--name-only") == "README.md"
    assert (site.repo / "README.md").read_text() == "mine\n"


@pytest.mark.parametrize(("theirs", "said"), [("work.txt", "conflicts"), ("README.md", "uncommitted edits")])
def test_a_clash_with_the_remote_leaves_the_commit_and_the_edits_as_they_were(site, remote, theirs, said):
    site.apply("a")
    remote(theirs)
    write(site, {"work.txt": "work\n", "README.md": "mine\n"})
    site.git("add", "work.txt")
    before = site.git("rev-parse", "HEAD")
    done = site.run("commit", "1")
    assert (done.returncode, site.card("a")["status"]) == (1, "backlog")
    assert said in done.stderr
    assert (site.git("rev-parse", "HEAD^"), site.git("show", "main:work.txt")) == (before, "work")
    assert (site.git("status", "--porcelain"), site.git("stash", "list")) == ("M README.md", "")
    assert (site.repo / "README.md").read_text() == "mine\n"


def test_the_usual_check_leaves_nothing_in_the_checkout_and_a_new_branch_is_pushed(site, remote):
    python = site.folder / "bin/python3"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    site.git("switch", "--create", "topic")
    write(site, {"requirements.txt": "", "test_it.py": "def test_it():\n    assert True\n"})
    done = site.run("commit", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "1 passed" in done.stderr
    assert site.git("status", "--porcelain", "--ignored") == ""
    assert site.git("log", "-1", "--format=%s", "origin/topic") == "update requirements.txt, test_it.py"
