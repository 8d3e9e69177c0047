"""The merge queue: batches, a red base, flaky checks and reverts."""

import os
import signal

import pytest

from events.errors import HelixError
from tests.harness import eventually, quick

CARDS = int(os.environ.get("HELIX_TEST_CARDS", "9"))
GATED = {"spec": "auto", "implementation": "human"}
NO_LIMITS = {"implementation": 0, "review": 0, "landing": 0}


def at_the_gate(site, names, verify, **spec):
    site.serve()
    site.apply(*map(quick, names), approvals=GATED, limits=NO_LIMITS, verify=verify, **spec)
    for name in names:
        site.until(name, "implementation_review")


def approve(site, names):
    site.call("cards.judge_all", cards=ids(site, names), implementation=True)


def ids(site, names):
    cards = site.cards()
    return [cards[name]["id"] for name in names]


def counted(site, check):
    return f"echo >> {site.scripts}/checks; {check}"


def checks(site):
    return (site.scripts / "checks").read_text().count("\n")


def trees_of_the_base(site):
    """The files of every commit that main has pointed at."""
    tips = site.git("reflog", "--format=%H", "main").split()
    return [set(site.git("ls-tree", "--name-only", tip).split()) for tip in tips]


def test_red_work_goes_back_with_the_output_and_one_tree_is_verified_once(site):
    site.script("a", "implement", '[ "$HELIX_ATTEMPT" = 1 ] && echo bad > a.txt || echo good > a.txt')
    site.serve()
    site.apply(quick("a"), verify=counted(site, "if grep -s bad a.txt; then echo found$((1+1)); false; fi"))
    site.until("a", "done")
    assert "bad\nfound2" in site.prompts("a", "implement")[1]
    assert (len(site.history("a", "WorkSubmitted")), site.history("a", "LandingRejected")) == (1, [])
    assert checks(site) == 4, "the red work twice, the base, and the mended work, which is what lands"


def test_a_check_that_passes_on_its_rerun_is_recorded_as_flaky(site):
    site.serve()
    site.apply(quick("a"), verify=f"mkdir {site.scripts}/seen || exit 0; echo unlucky; false")
    site.until("a", "done")
    (flaked,) = site.history("a", "VerifyFlaked")
    assert "unlucky" in flaked["output"] and site.attempts("a", "implement") == [1]
    assert "flaky" in site.helix("spectask", "get", 1)


def test_ready_cards_land_as_one_verified_move_and_a_commit_each(site):
    at_the_gate(site, "abcd", counted(site, "true"))
    before = checks(site)
    approve(site, "abcd")
    site.drained()
    assert site.landed() == ids(site, "abcd")
    assert [site.changed_by(name) for name in "abcd"] == [[f"{name}.txt"] for name in "abcd"]
    assert (checks(site) - before, len(trees_of_the_base(site))) == (1, 2)
    site.helix("replay", "--check")
    assert site.run("simulate").returncode == 0


def test_of_two_cards_that_fail_together_the_second_is_repaired_and_the_others_land(site):
    site.script("c", "implement", '[ "$HELIX_ATTEMPT" = 1 ] && touch c.txt || mv c.txt mended.txt')
    at_the_gate(site, "abcde", "if [ -e a.txt -a -e c.txt ]; then echo clash$((1+1)); false; fi")
    approve(site, "abcde")
    site.until("e", "done")
    eventually(lambda: len(site.history("c", "WorkSubmitted")) == 2)
    assert site.landed() == ids(site, "abde")
    assert "clash2" in site.prompts("c", "implement")[1]
    approve(site, "c")
    site.drained()
    assert site.landed() == ids(site, "abdec") and len(site.journal()) == 6
    assert not any({"a.txt", "c.txt"} <= files for files in trees_of_the_base(site))


def test_a_card_that_is_stopped_while_its_batch_is_verified_does_not_land(site):
    waits = f"touch {site.scripts}/verifying; until [ -e {site.scripts}/check.go ]; do sleep 0.02; done"
    at_the_gate(site, "abc", f"if [ -e a.txt -a -e b.txt ]; then {waits}; fi")
    approve(site, "abc")
    eventually((site.scripts / "verifying").exists)
    site.act("stop", "b")
    site.release("check")
    site.until("c", "done")
    assert site.landed() == ids(site, "ac")


@pytest.mark.parametrize("moved", [True, False])
def test_a_crash_as_a_batch_lands_lands_each_card_once_and_only_what_was_verified(site, moved):
    git = site.folder / "bin/git"
    real = git.resolve()
    git.unlink()
    move = f'{real} "$@"' if moved else ":"
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *--ff-only*) if mkdir {site.scripts}/once; then {move}\n'
        f"touch {site.scripts}/moving; while kill -0 $PPID; do sleep 0.05; done; exit 1; fi;; esac\n"
        f'exec {real} "$@"\n'
    )
    git.chmod(0o755)
    at_the_gate(site, "abc", "[ ! -e user.txt -o ! -e a.txt -o -e b.txt ]")
    site.commit({"user.txt": "from now on, a needs b"})
    approve(site, "abc")
    eventually((site.scripts / "moving").exists)
    site.stop(signal.SIGKILL)
    site.serve()
    site.drained()
    assert site.landed() == ids(site, "abc")
    assert [site.changed_by(name) for name in "abc"] == [["a.txt"], ["b.txt"], ["c.txt"]]
    assert all("b.txt" in files for files in trees_of_the_base(site) if "a.txt" in files)


def test_a_file_in_the_way_of_one_card_does_not_hold_its_batch(site):
    at_the_gate(site, "abc", "true")
    (site.repo / "b.txt").write_text("the user's")
    approve(site, "abc")
    site.until("c", "done")
    site.until("b", reason="b.txt")
    assert site.landed() == ids(site, "ac")


def test_a_red_base_costs_no_attempt_and_a_card_that_mends_it_lands(site):
    site.serve()
    site.apply(quick("a"), verify="test -e mend.txt")
    site.until("a", reason="main is already red")
    why = site.json("why", 1, "--json")
    assert "Mend the base" in why["advice"] and why["next_step"] == f"helix spectask start {why['id']}"
    site.apply(quick("a"), quick("mend"), verify="test -e mend.txt", limits={"landing": 1})
    # New settings give the landing another try.
    eventually(lambda: len(site.history("a", "LandingBlocked")) == 2)
    why = site.json("why", 2, "--json")
    assert "red base" in why["advice"]
    site.helix(*why["next_step"].split()[1:])
    site.drained()
    assert site.landed() == ids(site, ["mend", "a"]) and site.attempts("a", "implement") == [1]


def test_a_red_base_is_tried_again_on_start_and_when_verify_changes(site):
    site.serve()
    site.apply(quick("a"), quick("b"), verify=f"test -e {site.scripts}/up")
    for name in "ab":
        site.until(name, reason="already red")
    (site.scripts / "up").touch()
    (site.repo / "a.txt").write_text("in the way, so that the base stays where it is")
    site.act("start", "a")
    site.until("a", reason="a.txt")
    assert "already red" in site.card("b")["queue_reason"]
    site.apply(quick("a"), quick("b"), verify="true")
    site.until("b", "done")


def test_a_revert_lands_through_the_queue_with_no_agent_and_only_once(site):
    at_the_gate(site, "ab", "true")
    with pytest.raises(HelixError, match="no landing to revert"):
        site.act("revert", "a")
    approve(site, "ab")
    site.drained()
    revert = site.helix("spectask", "revert", 1, "-q").strip()
    site.drained()
    assert site.landed() == [*ids(site, "ab"), revert] and len(site.journal()) == 2
    assert site.git("ls-files").split() == ["README.md", "b.txt"]
    with pytest.raises(HelixError, match="already reverted by #3"):
        site.act("revert", "a")


def test_a_revert_that_conflicts_goes_to_an_agent(site):
    revert = 'Revert #1 "a"'
    site.script(revert, "implement", "echo later > a.txt; touch resolved")
    site.serve()
    site.apply(quick("a"))
    site.drained()
    site.commit({"a.txt": "later, and more\n", "user.txt": ""})
    site.act("revert", "a")
    site.drained()
    assert "- a.txt" in site.prompts(revert, "implement")[0]
    assert site.changed_by(revert) == ["a.txt", "resolved"]


def test_many_cards_on_one_file_each_land_or_name_their_conflict(site):
    """Three rewrite the same line, and the last never resolves its conflict."""
    names = [f"c{number}" for number in range(CARDS)]
    first, second, last = names[CARDS // 3 - 1], names[2 * CARDS // 3 - 1], names[-1]
    site.commit({"list": "".join(f"{name} open\n\n\n" for name in names) + "last\n"})
    site.script(
        "any", "implement", 'sed "s/^$HELIX_CARD_NAME open/$HELIX_CARD_NAME built/" list > new; mv new list'
    )
    rewrite = 'sed "s/^last.*/last $HELIX_CARD_NAME/" list > new; mv new list'
    resolve = (
        "sed -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d' -e \"s/^last.*/& $HELIX_CARD_NAME/\" list > new"
    )
    for name in (first, second):
        site.script(
            name, "implement", f"if [ $HELIX_ATTEMPT = 1 ]; then {rewrite}; else {resolve}; mv new list; fi"
        )
    site.script(last, "implement", f"[ $HELIX_ATTEMPT != 1 ] || {{ {rewrite}; }}")
    at_the_gate(site, names, False)
    approve(site, names)
    eventually(lambda: len(site.history(second, "WorkSubmitted")) == 2)
    approve(site, [second])
    site.until(second, "done")
    assert "remain in list" in site.until(last, "implementation_failed")["metadata"]["error"]
    assert sorted(site.landed()) == sorted(ids(site, names[:-1]))
    text = (site.repo / "list").read_text()
    assert text.count("built") == CARDS - 3 and text.endswith(f"\nlast {first} {second}\n")
