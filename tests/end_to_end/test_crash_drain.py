"""A backlog drains while its service is killed again and again. The long version, with its timings:

HELIX_TEST_KILLS=100 HELIX_TEST_CARDS=200 pytest -s -m '' tests/end_to_end/test_crash_drain.py
"""

import os
import random
import shutil
import signal
import statistics
import time
from collections import Counter
from datetime import datetime

import pytest

from orchestrator.cli.client import ServiceLost
from tests.aftermath import processes_of
from tests.harness import eventually
from tests.redis_server import running_redis

KILLS = int(os.environ.get("HELIX_TEST_KILLS", 5))
CARDS = int(os.environ.get("HELIX_TEST_CARDS", 10))
SEED = int(os.environ.get("HELIX_TEST_SEED", 1))
pytestmark = pytest.mark.timeout(180 + 15 * KILLS + 3 * CARDS)

# Each agent looks for a living forerunner, and some ignore SIGTERM.
AGENT = """
mine="$SCRIPTS/$HELIX_CARD_NAME.pids"
[ -e "$mine" ] && for pid in $(cat "$mine"); do
  case $(ps -o stat= -p "$pid") in ''|Z*) ;; *) echo "$HELIX_CARD_NAME $pid" >> "$SCRIPTS/twins" ;; esac
done
echo $$ $PPID > "$mine"
case $HELIX_CARD_NAME in *7) trap '' TERM ;; esac
sleep 0.2
succeed
"""


class Drain:
    def __init__(self, site):
        self.site, self.random = site, random.Random(SEED)
        self.position, self.resumed = 0, []
        self.counts = Counter()
        (site.folder / "bin" / "ps").unlink(missing_ok=True)
        (site.folder / "bin" / "ps").symlink_to(shutil.which("ps"))
        site.script("any", "spec", AGENT)
        site.script("any", "implement", AGENT)
        tasks = [
            {"title": f"c{n}", "just_do_it": n % 2 == 0, "depends_on": [f"c{n - 3}"] if n % 5 == 4 else []}
            for n in range(CARDS)
        ]
        site.apply(*tasks, verify="test -e README.md")

    def news(self):
        try:
            page = self.site.call("history.events", since={"position": self.position})
        except ServiceLost:  # A child that the killed service had just forked holds its socket for a moment.
            return self.news()
        self.position = page["position"]
        self.counts.update(event["type"] for event in page["events"])
        return page["events"]

    def restart(self):
        """Work has resumed when an agent is launched or a card lands."""
        self.news()
        began = time.time()
        self.site.serve()
        self.wait_for_work()
        self.resumed += [self.worked_at - began] if self.worked_at else []

    def wait_for_work(self):
        def worked():
            work = [event for event in self.news() if event["type"] in ("AgentLaunched", "CardLanded")]
            self.worked_at = work and datetime.fromisoformat(work[0]["at"]).timestamp()
            return work or self.counts["CardLanded"] == CARDS

        eventually(worked, every=0.05)

    def run(self, disturb=lambda: None):
        for kill in range(KILLS):
            if self.random.random() < 0.2:
                self.site.serve(wait=False)
                time.sleep(self.random.uniform(0, 1.5))
            else:
                self.restart()
                disturb()
                # The kills are spread over the whole drain, however fast the machine is.
                behind = self.counts["CardLanded"] < CARDS * kill / KILLS * 0.9
                time.sleep(self.random.uniform(0, 2 if behind else 0.3))
            self.counts["kills during the drain"] += self.counts["CardLanded"] < CARDS
            self.site.stop(signal.SIGKILL)
        eventually(lambda: not processes_of(self.site))
        self.restart()
        self.site.drained(seconds=120 + 3 * CARDS)

    def check(self):
        site = self.site
        eventually(lambda: self.news() is not None and self.counts["WorktreeCleared"] == CARDS)
        ids = sorted(card["id"] for card in site.cards().values())
        assert sorted(site.landed()) == ids
        assert sorted(event["card_id"] for event in site.events(types=["CardLanded"])) == ids
        assert not (site.scripts / "twins").exists()
        ended = Counter(event["data"]["outcome"] for event in site.events(types=["RunEnded"]))
        assert set(ended) <= {"succeeded", "interrupted"}
        assert {entry["attempt"] for entry in site.journal()} == {"1"}
        assert max(Counter(entry["run_id"] for entry in site.journal()).values()) == 1
        assert {path.name for path in site.repo.glob("*.txt")} == {f"c{n}.txt" for n in range(CARDS)}
        assert site.git("status", "--porcelain") == ""
        assert len(site.git("worktree", "list").splitlines()) == 1
        site.git("fsck")
        assert site.stop() == 0
        assert not processes_of(site)
        assert not [
            path for name in ("scratch", "verify", "worktrees") for path in site.home.root.glob(f"{name}/*")
        ]
        assert "Traceback" not in site.service_log.read_text()
        site.helix("replay", "--check")
        times = sorted(self.resumed)
        print(f"\n{self.counts['kills during the drain']} kills during the drain; runs: {dict(ended)}")
        print(
            f"restart to resumed work, {len(times)} times: median {statistics.median(times):.2f} s,",
            f"p95 {times[int(len(times) * 0.95)]:.2f} s, longest {times[-1]:.2f} s",
        )


def test_each_card_lands_once_though_the_service_is_killed(site):
    drain = Drain(site)
    drain.run()
    drain.check()


@pytest.mark.outside
def test_each_card_lands_once_though_redis_is_flushed_restarted_and_held_down_too(site):
    with running_redis() as redis:
        site.environment["HELIX_REDIS_URL"] = redis.url
        drain = Drain(site)
        turns = iter(range(KILLS))

        def disturb():
            turn = next(turns) % 5
            if turn == 0:
                redis.ask("FLUSHALL")
            elif turn in (1, 2):
                redis.kill()
                time.sleep(0 if turn == 1 else 3)
                redis.start()
            drain.news()
            if turn <= 2:
                drain.wait_for_work()

        drain.run(disturb)
        drain.check()
