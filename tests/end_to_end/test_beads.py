import json

import pytest

from events.errors import HelixError


def bead(name, **fields):
    return {"id": f"hx-{name}", "title": name, "status": "open", "priority": 2, "issue_type": "task"} | fields


def link(name, kind="blocks"):
    return {"depends_on_id": f"hx-{name}", "type": kind}


def lines(*beads):
    return "".join(json.dumps(one) + "\n" for one in beads)


@pytest.fixture
def bring(site, monkeypatch):
    monkeypatch.chdir(site.repo)
    return lambda *beads: site.call("beads.import_", text=lines(*beads), source="beads.jsonl")


def statuses(site):
    return {name: card["status"] for name, card in site.cards("repo").items()}


def test_a_tracker_moves_in_whole(site):
    details = {"spec-id": "FEAT-1", "acceptance": "Works", "design": "Simply", "notes": "Seen twice"}
    text = lines(
        bead("b", parent="hx-epic", deps=["hx-a"], priority=0, issue_type="bug", labels=["x"], **details),
        bead("a", status="closed", dependencies=[link("epic", "parent-child")]),
        bead("epic", issue_type="epic", status="in_progress", dependencies=[link("b")]),
        bead("claimed", status="in_progress", dependencies=[link("b", "related")]),
        bead("old", **{"superseded-by": "hx-b"}),
        bead("later", **{"execution-eligible": False}, created_at="2026-04-09T21:13:58.537704178Z"),
    )
    (site.folder / "beads.jsonl").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert "6 added" in site.helix("import", "--from", site.folder / "beads.jsonl")

    def get(name):
        return site.call("reading.card", card=f"HX-{name}")

    b = get("b")
    assert (b["priority"], b["type"], b["labels"]) == ("critical", "bug", ["x"])
    assert b["depends_on_ids"] == [get("a")["id"]]
    assert [b["tracking"][key] for key in ("spec_id", "acceptance", "design")] == [
        "FEAT-1",
        "Works",
        "Simply",
    ]
    assert b["tracking"]["fields"] == {"id": "hx-b", "notes": "Seen twice"}
    assert {child["name"] for child in get("epic")["children"]} == {"a", "b"}
    assert [get(name)["status"] for name in ("a", "epic", "claimed")] == ["done", "backlog", "implementation"]
    assert "depends_on" not in get("claimed")
    assert get("old")["superseded_by"]["id"] == b["id"]
    assert (get("later")["tracking"]["execution_eligible"], get("later")["task_number"]) == (False, 1)


def test_a_repeat_adds_what_is_new_and_closes_what_has_not_begun(site, bring):
    site.apply(name="repo", auto_start_backlog_tasks=False, approvals={"implementation": "human"})
    before = [bead("epic", issue_type="epic"), bead("idle"), bead("begun")]
    bring(*before)
    events = site.events()
    assert bring(*before)["unchanged"] == 3
    assert site.events() == events
    site.serve()
    site.call("cards.start", card="hx-begun")
    site.until("begun", "implementation_review", project="repo")

    done = bring(bead("idle", status="closed"), bead("begun", status="closed"), bead("new", parent="hx-epic"))
    assert (done["added"], done["closed"]) == (1, 1)
    assert "hx-begun is closed there" in done["notices"][0]
    assert (statuses(site)["idle"], statuses(site)["begun"]) == ("done", "implementation_review")
    assert site.call("reading.card", card="hx-epic")["children"][0]["name"] == "new"
    site.helix("replay", "--check")


def test_unknown_dependencies_and_cycles_are_named_and_not_built(site, bring):
    done = bring(bead("a", deps=["hx-b"]), bead("b", deps=["hx-a"]), bead("c", deps=["hx-gone"]))
    unknown, cycle = done["notices"]
    assert "beads.jsonl:3: hx-c depends on the unknown issue hx-gone" in unknown
    assert "hx-a → hx-b" in cycle
    assert done["added"] == 3
    assert site.call("lifecycle.next_card") is None


def test_a_cycle_through_an_earlier_import_is_found(bring):
    bring(bead("epic", issue_type="epic"), bead("after", deps=["hx-epic"]))
    (notice,) = bring(bead("child", parent="hx-epic", deps=["hx-after"]))["notices"]
    assert "hx-child is in the cycle" in notice


@pytest.mark.parametrize("bad", [bead("b", priority=9), {"id": "hx-b"}, ["hx-b"], bead("b", labels=3)])
def test_one_bad_line_imports_nothing(site, bring, bad):
    with pytest.raises(HelixError, match=r"beads\.jsonl:2: "):
        bring(bead("a"), bad)
    assert site.events() == []


def test_a_chain_deeper_than_the_stack_imports_in_any_order(site, bring):
    chain = [bead(str(number), deps=[f"hx-{number + 1}"]) for number in range(1200)]
    assert bring(*chain, bead("1200"))["notices"] == []
    assert site.call("lifecycle.next_card")["title"] == "1200"
