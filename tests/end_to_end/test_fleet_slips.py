"""An operator's slips, and a card that git cannot store, cost a fleet no work and no endless runs."""

import shutil

import pytest

from events.errors import HelixError
from orchestrator.settings import load_settings
from tests.aftermath import outcomes
from tests.end_to_end.test_fleet import fleet  # noqa: F401
from tests.harness import eventually, gate, quick
from tests.remote import Remote
from workers.pool import connector

# ruff: noqa: F811


@pytest.mark.parametrize("password", ["top/secret", "top?secret", "top#secret", "12/secret", "[top]secret"])
def test_a_redis_password_that_breaks_its_url_is_refused_and_not_shown(password):
    with pytest.raises(HelixError, match=r"HELIX_REDIS_URL is not valid: .*%2F") as refusal:
        load_settings(redis_url=f"redis://:{password}@127.0.0.1:6379")
    assert "top" not in str(refusal.value) and "secret" not in str(refusal.value)


def test_a_redis_url_may_have_an_encoded_password_but_no_unknown_parameter():
    url = load_settings(redis_url="redis://:a%2Fb@c@[::1]:7/2").redis_url
    assert connector(url)().connection_pool.connection_kwargs["password"] == "a/b@c"
    with pytest.raises(HelixError, match=r"HELIX_REDIS_URL is not valid: .*'ssl_verify'"):
        connector(f"{url}?ssl_verify=1")()


@pytest.mark.outside
def test_another_home_can_stand_in_for_neither_a_worker_nor_the_service(fleet):
    fleet.script("a", "implement", f"echo Thinking aloud; {gate('a')}; succeed")
    fleet.apply(quick("a"))
    fleet.serve("--workers", 0)
    one = fleet.host("one").start()
    eventually(lambda: "Thinking aloud" in fleet.helix("logs", 1))

    other = fleet.folder / "other"
    (other / "hosts/one").mkdir(parents=True)
    shutil.copy(one.root / "holder", other / "hosts/one")
    twin = fleet.run("worker", "--name", "one", HELIX_HOME=str(other))
    assert 'another worker is already called "one"' in twin.stderr

    by_url = fleet.project_file(name="far", repository={"url": Remote(fleet).url}, landing="push")
    for command in (
        ("spectask", "attach", 1, by_url),
        ("logs", 1),
        ("apply", "-f", by_url),
        ("export", "--with-files", "-o", other / "backup"),
    ):
        refusal = fleet.run(*command, HELIX_HOME=str(other))
        assert refusal.returncode == 1 and "are in the service's home" in refusal.stderr, command
    assert not (other / "backup").exists() and not list(other.glob("uploads/*"))
    assert "is at work" in fleet.helix("why", 1, HELIX_HOME=str(other))
    fleet.helix("export", "--with-files", "-o", other / "backup")

    fleet.release("a")
    fleet.until("a", "done")
    assert len(fleet.journal("a")) == 1


@pytest.mark.outside
def test_work_that_cannot_be_sent_uses_up_attempts_and_an_abandoned_worktree_leaves_its_worker(fleet):
    unstorable = 'echo "*.ps1 working-tree-encoding=UTF-16" > .gitattributes; echo abc > a.ps1'
    fleet.script("a", "implement", unstorable)
    fleet.script("b", "implement", f"echo begun > draft.txt; {gate('never')}")
    fleet.apply("a", quick("b"))
    fleet.serve("--workers", 0)
    one = fleet.host("one").start()
    fleet.until("a", "implementation_failed")
    assert "could not be brought from one" in fleet.history("a", "RunEnded")[-1]["detail"]
    assert outcomes(fleet, "a") == ["succeeded"] + ["failed"] * 4

    trees = {name: one.root / "worktrees" / fleet.card(name)["id"] for name in "ab"}
    eventually((trees["b"] / "draft.txt").exists)
    fleet.act("stop", "b")
    one.stop()
    assert trees["b"].exists()
    one.environment["HELIX_KEEP_WORKTREES"] = "0.000000001"
    one.start()
    eventually(lambda: not trees["b"].exists())
    fleet.script("b", "implement", "succeed")
    fleet.act("start", "b")
    fleet.until("b", "done")
    assert fleet.changed_by("b") == ["b.txt", "draft.txt"]
    assert (trees["a"] / "a.ps1").exists()
