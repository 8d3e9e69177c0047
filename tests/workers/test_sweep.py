import threading
from contextlib import closing

from tests.harness import eventually, quick
from workers.chores import sweep


def test_worktrees_are_cleared_side_by_side_and_one_that_fails_holds_up_no_other(site, monkeypatch):
    site.script("any", "implement", "sleep 600")
    site.serve()
    site.apply(*map(quick, "abc"))
    eventually(lambda: len(site.journal()) == 3)
    site.stop()
    for name in "abc":
        site.helix("spectask", "move", site.card(name)["id"], "done")
    stuck, together, clear = site.card("a")["id"], threading.Barrier(3, timeout=60), sweep.clear_worktree

    def clear_when_all_have_begun(engine, card_id):
        together.wait()
        if card_id == stuck:
            raise PermissionError("it is not ours")
        clear(engine, card_id)

    monkeypatch.setattr(sweep, "clear_worktree", clear_when_all_have_begun)
    with closing(site.engine()) as engine:
        chore = sweep.Sweep(engine)
        assert (chore(), chore()) == (0, sweep.EVERY_SECONDS)
    assert [len(site.history(name, "WorktreeCleared")) for name in "abc"] == [0, 1, 1]
