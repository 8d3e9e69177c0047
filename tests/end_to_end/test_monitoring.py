"""`/metrics` and `/readyz`."""

import random
import socket
from collections import Counter
from contextlib import closing, suppress

import httpx
import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from events.errors import HelixError
from orchestrator.api.server import port_socket
from orchestrator.operations.views import wait_now
from orchestrator.projections import queries
from tests.harness import Site, eventually, gate, quick, result
from tests.postgres_server import running_postgres
from tests.redis_server import running_redis
from tests.rest import Rest, url_of
from workers.monitoring.meters import Meters


def figures(text, name, *labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {" ".join(s.labels[label] for label in labels): s.value for s in samples if s.name == name}


def readiness(site):
    response = httpx.get(f"{url_of(site)}/readyz", trust_env=False, timeout=60)
    return response.status_code, [name for name, ok in response.json().items() if not ok]


def test_the_owner_sees_lanes_reasons_times_and_tokens(site):
    usage = result(usage={"input_tokens": 100, "output_tokens": 7, "cost_usd": 0.25})
    site.script("a", "implement", f"{gate('a')}; succeed; {usage}")
    site.serve()
    site.apply(
        quick("a", key="a"),
        quick("b"),
        quick("c"),
        quick("d", depends_on=["a"]),
        limits={"implementation": 1},
    )
    eventually(lambda: site.journal("a"))
    site.helix("org", "create", "acme")
    site.helix("org", "add-member", "member", "-o", "acme")
    url = f"{url_of(site)}/metrics"
    with Rest(site) as owner, Rest(site, "member") as member:
        assert httpx.get(url, trust_env=False).status_code == 401
        assert member.get(url).status_code == 403
        assert readiness(site) == (200, [])

        text = owner.get(url).text
        assert figures(text, "helix_lane_cards", "project", "lane")["test implementation"] == 1
        assert figures(text, "helix_waiting_cards", "reason") == {"implementation": 2, "dependency": 1}
        assert figures(text, "helix_runs", "host", "stage") == {"service implement": 1}

        site.release("a")
        site.drained()
        text = owner.get(url).text
    assert figures(text, "helix_waiting_cards", "reason") == {}
    assert figures(text, "helix_tokens_total", "kind") == {"input": 100, "cached": 0, "output": 7}
    assert figures(text, "helix_cost_usd_total") == {"": 0.25}
    assert figures(text, "helix_cards_landed_total") == figures(text, "helix_launch_seconds_count") == {"": 4}
    assert figures(text, "helix_handoff_seconds_count") == {"": len(site.events(types=["RunClaimed"]))}
    assert figures(text, "helix_waited_seconds_total", "reason")["implementation"] > 0
    worked = sum(ended["agent_ms"] for name in "abcd" for ended in site.history(name, "RunEnded"))
    phases = figures(text, "helix_phase_seconds_sum", "phase", "part")
    assert phases["implementation working"] == pytest.approx(worked / 1000)


def test_the_counts_are_those_of_asking_every_card(site):
    chance = random.Random(1)
    tasks = [
        {
            "title": f"t{n}",
            "key": f"t{n}",
            "just_do_it": n % 2 == 0,
            "depends_on": [f"t{n // 2}"] * (n % 3 == 1),
        }
        for n in range(16)
    ]
    project = site.apply(*tasks)["project_id"]
    ids, seen = [card["id"] for card in site.cards().values()], set()
    with closing(site.engine()) as engine:
        meters = Meters(engine)
        for _ in range(60):
            if chance.random() < 0.2:
                site.apply(*tasks, auto_start_backlog_tasks=chance.random() < 0.5)
            command, arguments = chance.choice(
                [("start", {}), ("stop", {}), ("move", {"target": "done"}), ("move", {"target": "backlog"})]
            )
            with suppress(HelixError):
                site.call(f"cards.{command}", card=chance.choice(ids), **arguments)
            with engine.read() as board:
                waits = [wait_now(board, card, engine.trouble()) for card in queries.cards_of(board, project)]
            expected = Counter(wait.cause.value for wait in waits if wait)
            assert figures(meters.text().decode(), "helix_waiting_cards", "reason") == expected
            seen |= set(expected)
    assert seen >= {"dependency", "held", "not_started", "no_service"}


def test_a_scrape_asks_the_database_the_same_of_any_size_of_board(site):
    def statements(cards):
        site.apply(*(f"t{number}" for number in range(cards)))
        asked = []

        def note(*arguments):
            asked.append(arguments[2])

        meters.keep_up()
        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            text = meters.text().decode()
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        assert figures(text, "helix_waiting_cards", "reason") == {"no_service": cards}
        return asked

    with closing(site.engine()) as engine:
        meters = Meters(engine)
        assert statements(3) == statements(300) != []


def test_it_listens_where_it_is_told_to(site):
    site.serve("--listen", "::1")
    assert httpx.get(url_of(site).replace("127.0.0.1", "[::1]") + "/readyz", trust_env=False).json()["ready"]


def test_an_answer_does_not_wait_to_fill_a_packet():
    with (
        port_socket("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.outside
def test_readiness_follows_the_database_and_redis_and_a_stop(tmp_path):
    with (
        running_postgres() as postgres,
        running_redis() as redis,
        closing(Site(tmp_path.resolve(), postgres.new_database())) as site,
    ):
        site.serve(HELIX_REDIS_URL=redis.url)
        assert readiness(site) == (200, [])
        for name, end, begin in (
            ("redis", redis.kill, redis.start),
            ("database", postgres.stop, postgres.start),
        ):
            end()
            eventually(lambda name=name: readiness(site) == (503, ["ready", name]))
            begin()
            eventually(lambda: readiness(site) == (200, []))

        site.script("a", "implement", f"trap '' TERM; touch \"$SCRIPTS/deaf\"; {gate('a')}")
        site.apply(quick("a"))
        eventually((site.scripts / "deaf").exists)
        site.service.terminate()
        eventually(lambda: readiness(site) == (503, ["ready", "running"]))
        site.release("a")
