"""A service and its workers, each with a home of its own, on real PostgreSQL and Redis."""

import os
import signal
import sys
from pathlib import Path

import pytest

from events.config import Runtime
from tests.aftermath import lives, outcomes
from tests.fleet import running_fleet
from tests.harness import AGENT, eventually, gate, quick
from tests.postgres_server import running_postgres
from tests.real_agents import real_environment
from tests.redis_server import running_redis
from tests.remote import Remote
from tests.standin import StandIn

HUMAN = {"spec": "human", "implementation": "human"}


@pytest.fixture
def fleet(tmp_path, postgres_url):
    with running_redis() as redis, running_fleet(tmp_path, postgres_url, redis.url) as fleet:
        yield fleet


def together(*hosts):
    for host in hosts:
        host.start("--workers", 2, wait=False)
    return [host.ready() for host in hosts]


def test_a_worker_says_what_it_needs(site):
    site.environment.pop("HELIX_DATABASE_URL", None)
    refusal = site.run("worker")
    assert refusal.returncode == 1
    assert "a worker needs the service's PostgreSQL" in refusal.stderr


@pytest.mark.outside
def test_a_card_keeps_to_its_host_and_moves_with_its_work_when_that_is_drained(fleet):
    fleet.apply("a", approvals=HUMAN)
    card = fleet.card("a")["id"]
    large = fleet.folder / "large.txt"
    large.write_text(os.urandom(5_000_000).hex())
    fleet.helix("spectask", "attach", card, large)
    fleet.serve("--workers", 0)
    fleet.until(
        "a", reason="Waiting for a worker: the service has none of its own, and no `helix worker` is up"
    )
    assert fleet.call("why.explain", card=card)["next_step"] == "helix workers"

    fleet.script(
        "a", "spec", f"echo Thinking aloud; board status . 'Reading it all'; {gate('spec')}; succeed"
    )
    one = fleet.host("one").start()
    eventually(lambda: "Thinking aloud" in fleet.helix("logs", card))
    eventually(lambda: "Reading it all" in fleet.helix("spectask", "get", card, "--json"))
    assert "#1 a (test, spec)" in fleet.helix("workers")
    two = fleet.host("two").start("--workers", 20)
    fleet.release("spec")
    fleet.until("a", "spec_review")
    assert "Spec: a" in fleet.git("log", "--format=%s", "helix-specs")

    fleet.script("a", "implement", 'cp "$HELIX_ATTACHMENTS_DIR/large.txt" .; echo "$TEST_HOST" >> hosts.txt')
    fleet.helix("spectask", "approve", card)
    fleet.until("a", "implementation_review")
    assert "+one" in fleet.helix("spectask", "diff", card)

    fleet.script("a", "implement", f"echo unfinished > draft.txt; {gate('never')}")
    fleet.helix("spectask", "approve", card, "--implementation", "--reject", "--comments", "Again")
    eventually((one.root / "worktrees" / card / "draft.txt").exists)
    fleet.helix("workers", "drain", "one")
    assert fleet.hosts()["one"]["state"] == "draining"
    fleet.act("stop", "a")
    assert fleet.helix("workers", "drain", "one", "--wait") == "one is drained\n"
    assert not lives(fleet.journal("a")[-1]["pid"])

    fleet.script(
        "a",
        "implement",
        'cp "$HELIX_ATTACHMENTS_DIR/large.txt" again.txt; '
        'cp "$HELIX_SPEC_DIR/design.md" .; echo "$TEST_HOST" >> hosts.txt',
    )
    fleet.act("start", "a")
    fleet.until("a", "implementation_review")
    eventually(lambda: not (one.root / "worktrees" / card).exists())
    assert one.stop() == 0
    fleet.helix("spectask", "approve", card, "--implementation")
    fleet.until("a", "done")

    assert fleet.ran_on("a") == ["one", "one", "one", "two"]
    assert fleet.changed_by("a") == ["again.txt", "design.md", "draft.txt", "hosts.txt", "large.txt"]
    assert (fleet.repo / "hosts.txt").read_text() == "one\ntwo\n"
    assert {(fleet.repo / name).read_text() for name in ("large.txt", "again.txt")} == {large.read_text()}
    assert list(fleet.hosts()) == ["service", "two"]
    eventually(lambda: not fleet.git("for-each-ref", "refs/helix"))
    eventually(lambda: not list(two.root.glob("*/spt_*")))
    assert not fleet.git("fsck", "--no-dangling")


@pytest.mark.outside
def test_a_host_takes_only_cards_whose_agent_and_repository_it_has(fleet):
    remote = Remote(fleet)
    one, two = fleet.host("one"), fleet.host("two")
    (one.folder / "user/.gitconfig").write_text(f'[url "file:///nowhere"]\ninsteadOf = {remote.url}\n')
    fleet.serve("--workers", 0)
    one.start()
    rare = {"runtime": "command", "command": ["rare-agent", "-I", "-S", AGENT, str(fleet.scripts)]}
    fleet.apply(quick("a"), name="rare", agent=rare, repository={"url": remote.url}, landing="push")
    waiting = fleet.until("a", reason="no host can take it (one: file://", project="rare")
    assert "/nowhere" in waiting["queue_reason"]

    two.start()
    fleet.until("a", reason="two: rare-agent is not installed", project="rare")
    assert "cannot serve rare: rare-agent is not installed" in fleet.helix("workers")
    two.stop()
    (two.folder / "bin/rare-agent").symlink_to(os.path.realpath(sys.executable))
    two.start()
    fleet.until("a", "done", project="rare")
    assert remote.files("main") == ["README.md", "a.txt"]

    # It has lost the program since it last looked. That pauses the agent nowhere.
    (two.folder / "bin/rare-agent").unlink()
    fleet.apply(
        quick("a"), quick("b"), name="rare", agent=rare, repository={"url": remote.url}, landing="push"
    )
    fleet.until("b", reason="two: rare-agent is not installed", project="rare")
    assert not fleet.events(types=["AgentPaused"])

    hook = fleet.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\n")
    hook.chmod(0o755)
    fleet.apply(quick("c"))
    fleet.until("c", reason=f"one, two: only the service has the commit hooks of {fleet.repo}")
    fleet.stop()
    fleet.serve("--workers", 1)
    fleet.until("c", "done")
    assert fleet.ran_on("c") == [""]
    fleet.until("b", reason="the service, two: rare-agent is not installed", project="rare")


@pytest.mark.outside
def test_a_host_whose_sandbox_is_broken_leaves_the_card_to_another_and_pauses_nothing(fleet):
    with StandIn() as model:
        model.play([{"shell": "echo hello > a.txt"}, {"text": "All done."}])
        one, two = fleet.host("one"), fleet.host("two")
        for host in (one, two):
            host.environment |= real_environment(Runtime.CODEX, host.folder, model.port)
        (one.folder / "bin/bwrap").write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1\n")
        (one.folder / "bin/bwrap").chmod(0o755)
        fleet.serve("--workers", 0)
        one.start()
        fleet.apply(quick("a"), agent={"runtime": "codex_cli"}, startup={"install": "true"})
        fleet.until("a", reason="no host can take it (one: the sandbox does not start: no namespaces here")
        two.start()
        fleet.until("a", "done")
    assert fleet.ran_on("a") == ["one", "two"]
    assert not fleet.events(types=["ProjectPaused", "AgentPaused", "CardFailed"])


@pytest.mark.outside
def test_a_frozen_worker_loses_its_agent_before_its_lease_and_cannot_report_afterwards(fleet):
    fleet.environment["HELIX_LEASE"] = "6"
    fleet.script(
        "a",
        "implement",
        f"""echo "$TEST_HOST" >> hosts.txt
        if [ "$TEST_HOST" = one ]; then trap 'echo late > late.txt; exit 0' TERM; {gate("never")}; fi
        grep -qs '^State:.[^Z]' "/proc/$(cat "$SCRIPTS/pid")/status" && exit 1
        {gate("a")}""",
    )
    fleet.serve("--workers", 0)
    one = fleet.host("one").start()
    fleet.apply(quick("a"))
    shelf = f"refs/helix/kept/{fleet.card('a')['id']}/shelf"
    eventually(lambda: fleet.git("for-each-ref", shelf) and "hosts.txt" in fleet.git("ls-tree", shelf))
    (fleet.scripts / "pid").write_text(str(fleet.journal("a")[0]["pid"]))
    fleet.host("two").start()

    one.process.send_signal(signal.SIGSTOP)
    eventually(lambda: len(fleet.journal("a")) == 2)
    assert fleet.hosts()["one"]["state"] == "gone"
    refusal = fleet.run("workers", "drain", "one", "--wait")
    assert (refusal.returncode, refusal.stdout) == (1, "") and "one is gone" in refusal.stderr
    fleet.helix("workers", "resume", "one")
    one.process.send_signal(signal.SIGCONT)
    eventually(lambda: "its result is dropped" in one.log.read_text())
    eventually(lambda: fleet.hosts()["one"]["state"] == "up")
    fleet.release("a")
    fleet.until("a", "done")

    assert outcomes(fleet, "a") == ["interrupted", "succeeded", "succeeded"]
    assert fleet.attempts("a", "implement") == [1, 1]
    assert fleet.changed_by("a") == ["hosts.txt"]
    assert (fleet.repo / "hosts.txt").read_text() == "one\ntwo\n"


@pytest.mark.outside
def test_runs_outlast_the_service_and_work_passes_between_it_and_a_killed_worker(fleet):
    fleet.script("any", "implement", 'echo "${TEST_HOST:-service}" >> "$HELIX_CARD_NAME.txt"; ' + gate("all"))
    fleet.apply(quick("a"), quick("b"), approvals=HUMAN, limits={"review": 0})
    fleet.serve("--workers", 2)
    eventually(lambda: len(list(fleet.home.root.glob("worktrees/*/?.txt"))) == 2)
    rival = fleet.run("serve", "--port", 0, HELIX_HOME=str(fleet.folder / "rival"))
    assert "a service is already running for this database" in rival.stderr
    fleet.stop()

    one = fleet.host("one").start()
    fleet.serve("--workers", 0)

    def written():
        return sorted(path.read_text() for path in one.root.glob("worktrees/*/?.txt"))

    eventually(lambda: written() == ["service\none\n"] * 2)
    assert not list(fleet.home.root.glob("worktrees/*"))
    agents = [entry["pid"] for entry in fleet.journal()]
    one.stop(signal.SIGKILL)
    eventually(lambda: not any(map(lives, agents)))
    one.start()
    eventually(lambda: written() == ["service\none\none\n"] * 2)

    fleet.stop(signal.SIGKILL)
    assert "to take its result from one" in fleet.card("a")["queue_reason"]
    fleet.release("all")
    eventually(lambda: len(fleet.journal(event="end")) >= 2)
    fleet.serve("--workers", 1)
    for name in "ab":
        fleet.until(name, "implementation_review")
    one.stop()

    fleet.helix("spectask", "move", fleet.card("b")["id"], "backlog")
    (kept,) = eventually(lambda: fleet.details("b").get("kept_refs"))
    assert fleet.git("show", f"{kept}:b.txt").split() == ["service", "one", "one"]
    fleet.helix(
        "spectask", "approve", fleet.card("a")["id"], "--implementation", "--reject", "--comments", "Again"
    )
    eventually(lambda: len(fleet.history("a", "WorkSubmitted")) == 2)
    fleet.helix("spectask", "approve", fleet.card("a")["id"], "--implementation")
    fleet.until("a", "done")
    assert (fleet.repo / "a.txt").read_text().split() == ["service", "one", "one", "service"]
    assert fleet.attempts("a", "implement") == [1, 1, 1, 1]
    assert Path(fleet.details("b")["worktree"], "b.txt").read_text() == "service\n"


@pytest.mark.outside
def test_a_worker_waits_for_redis_and_carries_on_from_its_files_after_a_long_loss_of_the_database(tmp_path):
    with (
        running_postgres() as postgres,
        running_redis() as redis,
        running_fleet(tmp_path, postgres.new_database(), redis.url) as fleet,
    ):
        fleet.environment["HELIX_LEASE"] = "6"
        fleet.script("a", "implement", f'echo "$HELIX_ATTEMPT" >> a.txt; {gate("a")}')
        fleet.apply(quick("a"))
        fleet.serve("--workers", 0)
        redis.kill()
        one = fleet.host("one").start()
        fleet.until("a", reason="Redis")
        assert 'another worker is already called "one"' in fleet.run("worker", "--name", "one").stderr
        redis.start()
        eventually(lambda: list(one.root.glob("worktrees/*/a.txt")))

        postgres.stop()
        eventually(lambda: not lives(fleet.journal("a")[0]["pid"]))
        postgres.start()
        fleet.release("a")
        fleet.until("a", "done")
        assert (fleet.repo / "a.txt").read_text() == "1\n1\n"
        assert any("out of touch" in ended["detail"] for ended in fleet.history("a", "RunEnded"))
