"""The repository's commit hooks, on a card's work."""

from tests.harness import quick

NEEDS_ENV = "test -f .env || { echo 'hook: .env is missing'; exit 1; }"


def install(site, name, script, folder=".git/hooks"):
    hook = site.repo / folder / name
    hook.parent.mkdir(parents=True, exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def with_an_ignored_file(site):
    site.commit({".gitignore": ".env\n"})
    (site.repo / ".env").write_text("SECRET=1\n")
    install(site, "pre-commit", NEEDS_ENV)
    site.serve()


def test_a_hook_that_lacks_an_ignored_file_loses_no_work_and_is_heard(site):
    with_an_ignored_file(site)
    site.apply(quick("a"))
    card = site.until("a", "implementation_failed")
    assert "hook: .env is missing" in site.prompts("a", "implement")[1]
    assert "hook: .env is missing" in site.helix("logs", 1)
    assert len(site.git("show", f"{card['branch_name']}:a.txt").split()) == 4
    assert site.landed() == []


def test_with_the_file_copied_that_hook_passes(site):
    with_an_ignored_file(site)
    site.apply(quick("a"), worktree={"copy": [".env"]})
    site.until("a", "done")
    assert site.attempts("a", "implement") == [1]
    assert "pre-commit hook passed" in site.helix("logs", 1)


def test_hooks_see_the_whole_change_staged_and_leave_the_users_repository_alone(site):
    seen = site.folder / "seen"
    site.git("config", "core.hooksPath", ".hooks")
    meddling = "git tag stray; git config stray.key 1"
    install(site, "pre-commit", f"git diff --cached --name-only > {seen}; {meddling}", ".hooks")
    install(site, "commit-msg", 'test -f second || { echo "Refused: $(head -1 "$1")"; exit 1; }', ".hooks")
    site.script("a", "implement", "if [ -e first ]; then touch second; else touch first; fi")
    site.serve()
    site.apply(quick("a"))
    site.until("a", "done")
    assert seen.read_text() == "first\nsecond\n"
    assert "Refused: a" in site.prompts("a", "implement")[1]
    assert "stray" not in site.git("tag") + site.git("config", "--list")


def test_what_a_formatter_rewrites_lands_at_no_cost_of_an_attempt(site):
    install(site, "pre-commit", "grep -q tidy a.txt || { echo tidy > a.txt; exit 1; }")
    site.serve()
    site.apply(quick("a"))
    site.until("a", "done")
    assert site.git("show", "main:a.txt") == "tidy"
    assert site.attempts("a", "implement") == [1]
