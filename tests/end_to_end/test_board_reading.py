"""What the web board reads: pages of the board, diffs, transcripts, timelines and metrics."""

import pytest

from events.errors import HelixError
from tests.harness import eventually, quick, result

CHANGES = r"""
sed -i 's/^line 20$/line twenty/' code.txt; mv old.txt 'new "name".txt'; rm gone.txt
printf 'a\0b' > picture.bin; head -c 3000000 /dev/zero | tr '\0' x > huge.txt
i=0; while [ $i -lt 600 ]; do i=$((i+1)); echo "-- $i"; done > long.txt
printf 'no end' > "$(printf 'caf\351')"
echo 'I changed it.'; echo '$ make'; echo '    ok'
"""


def names(view):
    return {column["name"]: [card["name"] for card in column["cards"]] for column in view["columns"]}


@pytest.mark.parametrize("home", ["site", pytest.param("postgres_site", marks=pytest.mark.outside)])
def test_a_board_is_paged_filtered_and_scrubbed(request, home):
    site = request.getfixturevalue(home)
    site.apply(
        *({"title": f"card {n}", "labels": ["UI"] if n % 2 else ["ui-kit"]} for n in range(1, 11)),
        {"title": "Straße 100%", "priority": "high", "description": "Ask ZOË about #1 first"},
        auto_start_backlog_tasks=False,
    )

    def view(**arguments):
        return site.call("boards.view", project="test", **arguments)

    def found(**filters):
        return names(view(filters=filters))["backlog"]

    first = view(limit=2)
    assert names(first)["backlog"] == ["Straße 100%", "card 1"]
    assert [column["count"] for column in first["columns"]] == [11, 0, 0, 0, 0]
    assert first["columns"][1]["lane"] == {"name": "planning", "count": 0, "limit": 3}
    more = site.call("boards.column", project="test", column="backlog", offset=9)
    assert ([card["name"] for card in more["cards"]], more["count"]) == (["card 9", "card 10"], 11)
    assert found(text="STRASSE") == found(text="%") == found(priority="high") == ["Straße 100%"]
    assert found(text="zoë") == found(text="100 first") == ["Straße 100%"]
    assert found(text="#1") == ["card 1"]
    assert found(label="UI", text="card 1") == ["card 1"]
    assert found(label="ui") == found(text="_") == found(text="'\0x") == found(agent="nobody") == []
    choices = site.call("boards.choices", project="test")
    assert choices["labels"] == ["UI", "ui-kit"]
    assert len(found(agent=choices["agents"][0])) == 11

    site.act("move", "card 1", target="done")
    site.helix("spectask", "archive", 2)
    assert found(archived=True) == ["card 2"]
    now = view()
    moved = view(at={"position": now["slider"]["previous"]})
    assert (moved["event"]["type"], moved["event"]["card"]["name"]) == ("CardClosed", "card 1")
    assert (moved["live"], moved["slider"]["next"]) == (False, now["position"])
    assert (names(moved)["done"], moved["columns"][0]["count"]) == (["card 1"], 10)
    assert view(at={"position": first["position"]}, limit=2)["columns"][0]["count"] == 11
    before = view(at={"position": 0})
    assert (before["project"], before["event"], before["slider"]["next"]) == (None, None, 1)
    assert view(at={"at": 2**62})["position"] == now["position"]
    with pytest.raises(HelixError, match="the log ends at"):
        view(at={"position": 10**30})
    site.helix("replay", "--check")


def test_a_cards_diff_transcript_and_timeline(site):
    code = "".join(f"line {n}\n" for n in range(1, 41))
    site.commit({"code.txt": code, "old.txt": "kept as it is\n", "gone.txt": "gone\n"})
    site.script("a", "implement", f'[ "$HELIX_ATTEMPT" = 2 ] || exit 1\n{CHANGES}')
    site.apply(quick("a"), approvals={})
    assert site.call("diffs.files", card="1")["repositories"] == []
    site.serve()
    site.until("a", "implementation_review")
    needs = site.call("boards.view", project="test")["needs_you"]
    assert [(card["name"], card["cause"]) for card in needs["cards"]] == [("a", "gate")]

    (repository,) = site.call("diffs.files", card="1")["repositories"]
    files = {file["path"]: file for file in repository["files"]}
    changed = [tuple(line.values()) for line in files["code.txt"]["lines"][3:7]]
    assert changed == [
        ("context", 19, 19, "line 19"),
        ("removed", 20, None, "line 20"),
        ("added", None, 20, "line twenty"),
        ("context", 21, 21, "line 21"),
    ]
    assert (files['new "name".txt']["old_path"], files["gone.txt"]["change"]) == ("old.txt", "deleted")
    assert [line["kind"] for line in files["caf\\xe9"]["lines"]] == ["hunk", "added", "note"]
    unread = {path: (file["binary"], file["too_large"], file["lines"]) for path, file in files.items()}
    assert (unread["picture.bin"], unread["huge.txt"]) == ((True, False, []), (False, True, []))
    page, lines = files["long.txt"], []
    while page["next"] is not None:
        page = site.call("diffs.file", card="1", repository="repo", path="long.txt", offset=page["next"])
        lines += page["lines"]
    assert [(line["new"], line["text"]) for line in lines[1:]] == [(n, f"-- {n}") for n in range(1, 601)]
    with pytest.raises(HelixError, match="does not change"):
        site.call("diffs.file", card="1", repository="repo", path="README.md")

    site.helix("spectask", "approve", 1, "--implementation")
    site.drained()
    eventually(lambda: site.history("a", "WorktreeCleared"))
    landed = site.call("diffs.files", card="1")
    assert (landed["landed"], landed["repositories"][0]["files"]) == (True, repository["files"])

    timeline = site.call("timeline.attempts", card="1")
    failed, built, landing = timeline["attempts"]
    assert [(each["stage"], each["outcome"]) for each in (failed, built, landing)] == [
        ("implement", "failed"),
        ("implement", "succeeded"),
        ("land", "succeeded"),
    ]
    assert (failed["spans"][0]["kind"], built["spans"][-1]["kind"]) == ("queued", "review")
    (lead,) = site.json("metrics", "--json")["lead_time"]["cards"]
    assert sum(timeline["totals"].values()) == pytest.approx(lead["seconds"])
    transcript = site.call("transcripts.page", card="1", run=built["run_id"])
    assert ("tool", "make", "ok\n") in [(b["kind"], b["text"], b["output"]) for b in transcript["blocks"]]
    assert site.call("transcripts.page", card="1", run="../..")["size"] == 0


def test_metrics(site):
    site.apply(auto_start_backlog_tasks=False)
    assert "No card has finished" in site.helix("metrics")
    assert "No unfinished card" in site.helix("metrics", "--graph")
    site.script("a", "implement", f"succeed; {result(usage={'input_tokens': 9, 'cost_usd': 0.25})}")
    site.apply(quick("a"), quick("b"), quick("c", depends_on=["a", "b"]), limits={"implementation": 1})
    graph = site.json("metrics", "--graph", "--json")
    assert [(card["name"], card["depth"]) for card in graph["cards"]] == [("a", 0), ("b", 0), ("c", 1)]
    assert "  needs #2 b" in site.helix("metrics", "--graph")
    site.serve(HELIX_URL="http://127.0.0.1:1")
    site.drained()

    flow = site.json("metrics", "--json")
    columns = flow["cumulative_flow"]["columns"]
    assert [counts[-1] for counts in columns.values()] == [0, 0, 0, 0, 3]
    assert columns["backlog"][0] == 0 < max(columns["backlog"])
    assert sum(step["cards"] for step in flow["throughput"]["steps"]) == flow["throughput"]["cards"] == 3
    lost = {each["reason"]: each["seconds"] for each in flow["time_lost"]}
    assert {"implementation", "dependency"} <= lost.keys()
    leads = sum(card["seconds"] for card in flow["lead_time"]["cards"])
    assert flow["running_seconds"] + sum(lost.values()) == pytest.approx(leads)
    assert (flow["cost"]["total"]["cost_usd"], flow["cost"]["total"]["unpriced_runs"]) == (0.25, 2)
    text = site.helix("metrics")
    assert "Cost: ≥ $0.2500" in text
    assert "implementation capacity" in text
    last = site.events(types=["CardLanded"])[1]["position"]
    assert "Cost: unknown" in site.helix("metrics", "--since", last)
    assert "still to come" in site.run("metrics", "--since", "2999-01-01").stderr

    assert site.call("metrics.graph", project="test")["cards"] == []
    assert len(site.call("metrics.graph", project="test", finished=True)["cards"]) == 3
    what_if = site.call("metrics.simulate", project="test", limits={"implementation": 4})
    assert what_if["simulated"]["wip_limits"]["implementation"] == 4
    assert what_if["recorded"]["figures"]["lost_seconds"] == lost
