from workers.guardian import elapsed
from workers.leases import Leases


def test_a_renewal_that_comes_too_late_saves_no_run_but_lets_new_ones_begin():
    told = []
    leases = Leases(told.append)
    with leases.hold("old") as stop:
        leases.extend(elapsed() - 1)
        with leases.hold("new") as refused:
            assert refused is None
        leases.extend(later := elapsed() + 1000)
        assert stop.is_set() and leases.has_lapsed("old")
    with leases.hold("new") as stop:
        assert not stop.is_set() and not leases.has_lapsed("new")
    assert told[-1] == later
