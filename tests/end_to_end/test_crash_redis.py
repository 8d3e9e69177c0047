import signal
from contextlib import closing

import pytest

from tests.aftermath import at_work, outcomes
from tests.harness import Site, eventually, quick
from tests.redis_server import running_redis

pytestmark = pytest.mark.outside


@pytest.fixture
def redis(site):
    with running_redis() as server:
        site.environment["HELIX_REDIS_URL"] = server.url
        yield server


def test_two_homes_drain_through_one_redis_and_keep_to_their_own_cards(site, redis):
    with closing(Site(site.folder / "other")) as other:
        other.environment["HELIX_REDIS_URL"] = redis.url
        for each in (site, other):
            each.apply("a", "b", "c", "d")
            each.serve()
        for each in (site, other):
            each.drained()
            assert sorted(each.landed()) == sorted(card["id"] for card in each.cards().values())
            assert len(each.journal()) == 8
            assert '"error"' not in each.service_log.read_text()
        eventually(lambda: not redis.ask("KEYS", "rq:job:*"))


def test_a_service_that_starts_without_redis_says_so_and_carries_on_when_it_comes(site, redis):
    redis.kill()
    site.apply(quick("a"))
    site.serve()
    site.until("a", reason="Redis cannot be used")

    redis.start()

    site.drained()
    assert outcomes(site, "a") == ["succeeded", "succeeded"]


@pytest.mark.parametrize("how", ["killed", "frozen", "out of memory"])
def test_a_run_that_ends_while_redis_is_away_counts(site, redis, how):
    site.hold("a", "implement")
    site.apply(quick("a"))
    at_work(site, "--workers", 1)
    go, come_back = {
        "killed": (redis.kill, redis.start),
        "frozen": (
            lambda: redis.process.send_signal(signal.SIGSTOP),
            lambda: redis.process.send_signal(signal.SIGCONT),
        ),
        "out of memory": (
            lambda: redis.ask("CONFIG", "SET", "maxmemory", 1),
            lambda: redis.ask("CONFIG", "SET", "maxmemory", 0),
        ),
    }[how]

    go()
    site.release("a")
    site.until("a", "implementation_review", reason="Redis cannot be used")
    come_back()
    site.apply(quick("a"), quick("b"))

    site.drained()
    assert outcomes(site, "a") == ["succeeded", "succeeded"]
    assert "Traceback" not in site.service_log.read_text()
