from contextlib import closing

from orchestrator.domain.room import Room
from orchestrator.operations.projects import pull
from orchestrator.operations.registry import Call
from tests.harness import quick


def test_a_call_under_way_schedules_for_a_host_that_has_joined_since_it_began(site):
    site.apply(quick("a"))
    with closing(site.engine()) as engine:
        call = Call(engine.preferring(""), "user:tester")
        engine.workers = Room(away={"new": 1})
        pull(call)
    assert [run["host"] for run in site.history("a", "RunDispatched")] == ["new"]
