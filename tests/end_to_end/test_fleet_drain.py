"""Three worker hosts drain a board while one dies, one is cut off, and Redis and PostgreSQL lose their state.

Each host has a network namespace, and can see neither the service's home nor its repository.
"""

import os
import shutil
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime

import pytest

from tests.aftermath import lives
from tests.fleet import running_fleet
from tests.harness import eventually, quick
from tests.network import HUB, links, ran_apart
from tests.postgres_server import running_postgres
from tests.redis_server import running_redis

CARDS = int(os.environ.get("HELIX_TEST_CARDS", "24"))
PATIENCE = 240 + 6 * CARDS
WORKERS = 3
LIMITS = {"planning": 2, "implementation": 6, "review": 0, "landing": 8}
RECOVERY_SECONDS = 45
LAST = 3

# The lock is held while any process of the run lives. A host with a `hang` file keeps two runs going.
WORK = """
exec 9> "$SCRIPTS/$HELIX_CARD_NAME.lock"
flock -n 9 || echo "$HELIX_CARD_NAME" >> "$SCRIPTS/doubled"
for slot in 1 2; do
  if [ -e "$SCRIPTS/$TEST_HOST.hang" ] && mkdir "$SCRIPTS/$TEST_HOST.$slot" 2> /dev/null; then
    echo "$HELIX_CARD_NAME $HELIX_RUN_ID $$" > "$SCRIPTS/$TEST_HOST.$slot/run"
    sleep 3600
  fi
done
succeed
"""


@pytest.mark.outside
@pytest.mark.timeout(3 * PATIENCE)
def test_every_card_lands_once_whatever_becomes_of_the_hosts_and_the_servers(request, tmp_path):
    if ran_apart(request):
        return
    with ExitStack() as stack:
        cables = stack.enter_context(links(3))
        postgres = stack.enter_context(running_postgres(HUB))
        redis = stack.enter_context(running_redis(HUB))
        fleet = stack.enter_context(running_fleet(tmp_path, postgres.new_database(), redis.url))
        (fleet.folder / "bin/flock").symlink_to(shutil.which("flock"))
        fleet.script("any", "implement", WORK)
        fleet.serve("--workers", 0)
        hidden = (fleet.home.root, fleet.repo)
        dead, cut, _ = hosts = [
            fleet.host(name, cable.inside(*hidden)).start("--workers", WORKERS, wait=False)
            for name, cable in zip(("dead", "cut", "sound"), cables, strict=True)
        ]
        for host in hosts:
            host.ready()
        tasks = [quick(f"card{n}", just_do_it=n % 4 > 0) for n in range(CARDS)]

        def until_landed(count):
            eventually(lambda: len(fleet.landed()) >= count, PATIENCE, 0.2)

        fleet.apply(*tasks[: CARDS // 4], limits=LIMITS)
        until_landed(CARDS // 8)
        for host in (dead, cut):
            (fleet.scripts / f"{host.name}.hang").touch()
        fleet.apply(*tasks[:-LAST], limits=LIMITS)
        eventually(lambda: _hanging(fleet, dead) and _hanging(fleet, cut), PATIENCE)

        cables[1].cut()
        dead.lose_power()
        struck_at = time.time()
        (fleet.scripts / "cut.hang").unlink()
        lost = _hanging(fleet, dead) + _hanging(fleet, cut)
        until_landed(len(fleet.landed()) + 1)
        redis.ask("FLUSHALL")
        postgres.restart()

        eventually(
            lambda: all(len(fleet.journal(name, "implement")) > 1 for name, _, _ in lost), PATIENCE, 0.2
        )
        assert not any(lives(int(pid)) for _, _, pid in lost)
        assert [fleet.hosts()[host.name]["state"] for host in hosts] == ["gone", "gone", "up"]
        cables[1].mend()
        eventually(lambda: fleet.hosts()["cut"]["state"] == "up")

        until_landed((CARDS - LAST) * 2 // 3)
        postgres.kill()
        postgres.start()
        redis.ask("FLUSHALL")
        until_landed(CARDS - LAST)
        fleet.helix("workers", "drain", "sound", "--wait")
        fleet.apply(*tasks, limits=LIMITS)
        fleet.drained(seconds=PATIENCE)

        cards, events = fleet.cards(), fleet.events()
        assert sorted(fleet.landed()) == sorted(card["id"] for card in cards.values())
        assert len(cards) == CARDS == sum(event["type"] == "CardLanded" for event in events)
        assert not (fleet.scripts / "doubled").exists()
        assert {entry["attempt"] for entry in fleet.journal()} == {"1"}
        assert fleet.ran_on(tasks[-1]["title"])[-1] == "cut"
        _check_limits(events)
        _check_transcripts_and_losses(fleet, events)
        waits = [fleet.journal(name, "implement")[-1]["at"] - struck_at for name, _, _ in lost]
        print(
            f"\n{CARDS} cards; {len(lost)} lost runs began again after {min(waits):.1f} to {max(waits):.1f} s"
        )
        assert _given_up_after(events, struck_at) <= max(waits) <= RECOVERY_SECONDS
        fleet.helix("replay", "--check")
        assert not fleet.git("status", "--porcelain") and not fleet.git("fsck", "--no-dangling")


def _hanging(fleet, host):
    return [words for path in fleet.scripts.glob(f"{host.name}.?/run") if (words := path.read_text().split())]


def _given_up_after(events, moment):
    first = next(e for e in events if e["type"] == "RunEnded" and "was lost" in e["data"]["detail"])
    return datetime.fromisoformat(first["at"]).timestamp() - moment


def _check_limits(events):
    under_way, most = {}, Counter()
    for event in events:
        data = event["data"]
        if event["type"] == "RunDispatched":
            assert event["card_id"] not in under_way
            under_way[event["card_id"]] = data
            most |= Counter(key for run in under_way.values() for key in (run["stage"], run["host"]))
        elif event["type"] == "RunEnded":
            assert under_way.pop(event["card_id"])["run_id"] == data["run_id"]
    assert most["spec"] <= LIMITS["planning"] and most["implement"] <= LIMITS["implementation"]
    assert most["land"] == most[""] == 1
    assert all(0 < most[host] <= WORKERS for host in ("dead", "cut", "sound"))


def _check_transcripts_and_losses(fleet, events):
    """The service has every finished run's files, and the sound host lost no agent's work to the restarts."""
    runs = {e["data"]["run_id"]: e["data"] for e in events if e["type"] == "RunDispatched"}
    began = {entry["run_id"] for entry in fleet.journal()}
    for event in (e for e in events if e["type"] == "RunEnded" and e["data"]["run_id"] in began):
        run_id, succeeded = event["data"]["run_id"], event["data"]["outcome"] == "succeeded"
        assert succeeded or runs[run_id]["host"] != "sound", event
        if succeeded:
            prompt = fleet.home.run_dir(event["card_id"], run_id) / "prompt.md"
            assert prompt.read_bytes() == (fleet.scripts / f"{run_id}.prompt").read_bytes()
