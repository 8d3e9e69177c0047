"""A card that is opened on another machine than the one that has, or had, its work."""

from contextlib import closing

import pytest

from tests.fleet import running_fleet
from tests.harness import Site, eventually, gate, quick
from tests.opened import opened  # noqa: F401
from tests.redis_server import running_redis

# ruff: noqa: F811


@pytest.mark.parametrize("with_files", [True, False])
def test_one_that_was_exported_while_open_is_handed_back(site, opened, tmp_path, with_files):
    site.apply(quick("a"))
    opened("a", "--shell").run("echo mine > mine.txt")
    site.helix("export", *["--with-files"] * with_files, "-o", site.folder / "backup")
    with closing(Site(tmp_path.resolve() / "copy")) as copy:
        copy.helix("import", site.folder / "backup")
        copy.helix("resume", "--all")
        copy.serve()
        eventually(lambda: copy.history("a", "CardHandedBack"))
        if not with_files:
            assert "not committed" in copy.history("a", "NoticePosted")[0]["text"]
            copy.act("start", "a")
        copy.until("a", "done")
    assert (site.repo / "mine.txt").exists() == with_files


@pytest.mark.outside
def test_a_hosts_live_run_gives_way_and_the_next_has_the_work_of_both(tmp_path, postgres_url):
    with running_redis() as redis, running_fleet(tmp_path, postgres_url, redis.url) as fleet:
        fleet.script("a", "implement", f"echo theirs > draft.txt; {gate('never')}")
        fleet.apply(quick("a"), approvals={"implementation": "human"})
        fleet.serve("--workers", 0)
        one = fleet.host("one").start()
        eventually((one.root / "worktrees" / fleet.card("a")["id"] / "draft.txt").exists)
        fleet.script("a", "implement", "cat mine.txt > seen.txt")
        fleet.helix("spectask", "open", 1, "--shell", stdin="cat draft.txt > mine.txt")
        fleet.until("a", "implementation_review")
        fleet.helix("spectask", "open", 1, "--shell", stdin="cat seen.txt > last.txt")
        fleet.act("judge", "a", implementation=True)
        fleet.until("a", "done")
        assert fleet.ran_on("a") == ["one", "one"]
        assert fleet.changed_by("a") == ["draft.txt", "last.txt", "mine.txt", "seen.txt"]
        assert (fleet.repo / "last.txt").read_text() == "theirs\n"
