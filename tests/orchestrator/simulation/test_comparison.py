import pytest

from events import cards, log, projects
from events.config import Gate
from orchestrator.operations import runs
from orchestrator.simulation.comparison import compare
from tests.orchestrator.simulation.office import Office


@pytest.fixture
def office(tmp_path):
    opened = []

    def open_office(**options):
        opened.append(Office(tmp_path / str(len(opened)), **options))
        return opened[-1]

    yield open_office
    for each in opened:
        each.engine.close()


def simulate(office, workers=None, **limits):
    with office.engine.read() as board:
        return compare(board.db, "prj_shop", limits, workers)


@pytest.mark.parametrize(("seed", "gate"), [(1, Gate.HUMAN), (2, Gate.AUTO), (3, Gate.HUMAN)])
def test_unchanged_limits_give_exactly_what_happened(office, seed, gate):
    real = office(seed=seed)
    shop = real.project(gate=gate, implementation=2)
    real.serve(False)
    real.at(20, real.serve, True)
    real.at(50, real.tell, shop, projects.ProjectPaused("lunch"))
    real.at(90, real.tell, shop, projects.ProjectResumed())

    found = simulate(real.run())

    assert (found.cards, found.cards_left_out, found.recorded.workers) == (16, 0, 3)
    assert found.simulated == found.recorded
    assert found.recorded.figures.lost_seconds.keys() >= {"paused", "worker", "implementation"}
    assert any("no service" in text for text in found.assumptions)


@pytest.mark.parametrize(
    ("workers", "limits"), [(8, {"implementation": 6, "review": 0}), (1, {"planning": 1, "review": 1})]
)
def test_other_limits_give_what_really_happens_under_them(office, workers, limits):
    real, other = office(seed=4), office(seed=4, workers=workers)
    real.project()
    other.project(**limits)

    found, truth = simulate(real.run(), workers, **limits), simulate(other.run())

    assert found.simulated.figures == truth.recorded.figures != found.recorded.figures


def test_unfinished_cards_and_other_projects_hold_their_slots(office):
    real = office(seed=5)
    real.project()
    real.project("other", arrivals=6)

    found = simulate(real.run(minutes=200))

    assert found.cards and found.cards_left_out
    assert found.simulated == found.recorded


def test_a_log_that_ends_paused_with_full_lanes_strands_no_card_under_tighter_limits(office):
    real = office(seed=6, workers=8)
    shop = real.project(review=0)
    real.run(minutes=110).tell(shop, projects.ProjectPaused("the end"))

    found = simulate(real, workers=1, review=1)

    assert found.cards == simulate(real).cards > 2
    assert found.simulated.figures.total_seconds > found.recorded.figures.total_seconds


def test_cards_closed_or_reset_by_hand_do_not_derail_it(office):
    real = office(seed=7, workers=1)
    real.project(arrivals=8)
    real.run(minutes=35)
    first, *_, last = real.luck
    runs.change_card(real.engine, last, lambda _: [cards.CardClosed()])
    runs.change_card(real.engine, first, lambda _: [cards.CardReset()])
    real.run()
    with real.engine.read() as board:
        head = log.head(board.db)

    same, looser = simulate(real), simulate(real, workers=8, review=0, planning=0)

    assert same.simulated == same.recorded
    assert (looser.cards, looser.cards_left_out) == (7, 1)
    with real.engine.read() as board:
        assert log.head(board.db) == head
