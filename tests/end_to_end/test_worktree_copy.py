"""`worktree.copy`."""

import pytest

from tests.harness import eventually, quick

COPY = {"copy": [".env", "**/*.key", "local", "absent"]}
ALL_THERE = "grep SECRET .env && test -f deep/er/a.key && test -f local/data && test ! -e other.log"


@pytest.fixture(autouse=True)
def _ignored_files(site):
    site.commit({".gitignore": ".env\n*.key\n*.log\nlocal/\n"})
    for name in (".env", "deep/er/a.key", "local/data", "other.log", "untracked"):
        (site.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (site.repo / name).write_text("SECRET\n")
    site.serve()


def paths_under_any_ref(site):
    return set(site.git("log", "--all", "--name-only", "--format=").split())


def test_copies_reach_set_up_and_verify_and_never_land(site):
    site.script("a", "implement", f"{ALL_THERE} && : > .gitignore && echo more >> .env && succeed")
    site.apply(quick("a"), worktree=COPY, startup={"install": ALL_THERE}, verify=ALL_THERE)
    site.until("a", "done")
    assert paths_under_any_ref(site) == {"README.md", ".gitignore", "a.txt"}
    assert (site.repo / ".env").read_text() == "SECRET\n"


def test_work_that_is_kept_under_a_ref_has_no_copy_in_it(site):
    site.script("a", "implement", ": > .gitignore && echo more >> .env && succeed")
    site.apply(
        quick("a"), worktree=COPY, startup={"install": "touch made"}, approvals={"implementation": "human"}
    )
    site.until("a", "implementation_review")
    site.helix("spectask", "archive", 1)
    eventually(lambda: site.git("for-each-ref", "refs/helix/kept"))
    assert paths_under_any_ref(site) == {"README.md", ".gitignore", "a.txt"}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("../service.log", "outside the repository"),
        ("README.md", "is tracked"),
        ("untracked", "git does not ignore"),
    ],
)
def test_what_may_not_be_copied_pauses_the_project_with_the_cause(site, pattern, cause):
    site.apply(quick("a"), worktree={"copy": [pattern]})
    site.until("a", reason=cause)
    assert cause in site.run("doctor").stdout
    site.apply(quick("a"))
    site.helix("resume")
    site.until("a", "done")
    assert site.attempts("a", "implement") == [1]
