"""Which host a run goes to, and what a card says when none can take it."""

import random
from collections import Counter
from contextlib import contextmanager

import pytest

from events.values import Stage
from orchestrator.domain import scheduler
from orchestrator.domain.decision import Decision
from orchestrator.domain.room import HERE, Room
from orchestrator.domain.shortage import Shortage
from orchestrator.domain.waits import Cause
from tests.orchestrator.domain.story import AUTO, Story

UNLIMITED = dict.fromkeys(("planning", "implementation", "review", "landing"), 0)


class Fleet(Story):
    def __init__(self, away, offers=None, **settings):
        self.workers = Room(landings=1, away=away, offers=offers or {})
        super().__init__(limits=UNLIMITED, **settings)

    @contextmanager
    def deciding(self):
        decision = Decision(
            self.board, now=self.now, position=len(self.log), new_id=lambda _: f"run_{next(self._ids)}"
        )
        yield decision
        room = self.workers.less((self[name].run.stage, self[name].run.host, 1) for name in self.running())
        room.held = dict(self.held())
        self._short = scheduler.schedule(decision, room, self._short)
        self.log += decision.recorded

    def agents(self):
        return [self[name] for name in self.running() if self[name].run.stage is not Stage.LAND]

    def held(self):
        return Counter(card.project_id for card in self.agents())

    def hosts(self):
        return {name: self[name].run.host for name in self.running()}

    def shortage(self, name):
        trouble = Shortage(Cause.NO_HOST, "none is up", workers=self.workers)
        return trouble.of(self.board.project("p"), self[name]).text


def test_a_card_returns_to_its_host_if_that_is_free_and_lands_on_the_service():
    fleet = Fleet({"one": 1, "two": 1})
    fleet.add("a", "b")
    fleet.succeed("a", "b")
    fleet.workers.away["one"] = 9
    fleet.approve("b")
    assert fleet.hosts() == {"b": "two"}
    fleet.workers.away["one"] = 0
    fleet.approve("a")
    fleet.succeed("b")
    fleet.approve("b")
    assert fleet.hosts() == {"a": "two", "b": HERE}


def test_a_card_that_no_host_can_take_says_why_and_holds_up_no_other():
    lacking = {"p": {"first": "first is not installed", "second": ""}}
    fleet = Fleet({"one": 1, "two": 1}, {"one": lacking, "two": {}})
    fleet.add("a")
    fleet.add("b", "c", agent="second")
    assert fleet.hosts() == {"b": "one"}
    assert fleet.shortage("a") == "Waiting for a worker", "one of them has yet to look"
    fleet.workers.offers["two"] = {"p": dict.fromkeys(("first", "second"), "no access")}
    assert fleet.shortage("a").endswith("no host can take it (one: first is not installed; two: no access)")
    assert fleet.shortage("c") == "Waiting for a worker"
    fleet.workers.away.clear()
    assert fleet.shortage("c") == "none is up"


def test_a_project_of_long_runs_does_not_end_up_with_every_worker():
    fleet = Fleet({"one": 2, "two": 2})
    fleet.configure("slow", UNLIMITED)
    fleet.add(*(f"p{n}" for n in range(20)))
    fleet.add(*(f"slow{n}" for n in range(20)), project="slow")
    for _ in range(12):
        fleet.succeed(next(card.id for card in fleet.agents() if card.project_id == "p"))
    assert fleet.held() == {"p": 2, "slow": 2}


@pytest.mark.parametrize("seed", range(5))
def test_no_host_gets_too_much_or_what_it_lacks_and_none_idles_beside_a_card_that_it_could_take(seed):
    chance, projects, agents = random.Random(seed), "pqr", ("first", "second")
    away = {host: chance.randint(1, 3) for host in "xyz"}
    offers = {h: {p: {a: chance.choice(["", "", "no"]) for a in agents} for p in projects} for h in away}
    fleet = Fleet(away, offers, approvals=AUTO)
    for project in projects[1:]:
        fleet.configure(project, UNLIMITED, approvals=AUTO)
    for step in range(200):
        if fleet.running() and chance.random() < 0.7:
            fleet.succeed(chance.choice(fleet.running()))
        else:
            fleet.add(f"card{step}", project=chance.choice(projects), agent=chance.choice(agents))
        busy = Counter(card.run.host for card in fleet.agents())
        assert all(busy[host] <= away[host] for host in busy)
        assert not any(offers[card.run.host][card.project_id][card.agent] for card in fleet.agents())
        waiting = [card for card in fleet.board.cards.values() if not (card.run or card.work)]
        for host in (host for host in away if busy[host] < away[host]):
            assert all(offers[host][card.project_id][card.agent] for card in waiting)
