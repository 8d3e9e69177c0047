"""`board` inside the real sandboxes of codex and claude, with the stand-in as their model."""

import json

import pytest

from events.config import Runtime
from tests.harness import HELIX, eventually, quick
from tests.real_agents import real_environment
from tests.standin import ANSWER_USAGE, StandIn

pytestmark = [pytest.mark.outside, pytest.mark.parametrize("runtime", [Runtime.CODEX, Runtime.CLAUDE])]

DRIVE = """
board status . "Reading the card"
board description . > description.txt
echo "Serve /releases" | board create --workspace api --description-file - Backlog far
"""


def test_it_drives_the_board_asks_and_cannot_approve_itself(site, runtime):
    seen = []

    def looking(step):
        return lambda _: seen.append(site.card("a")) or step

    approve = f"""
    board move . Review; board move . Done 2> done.txt; board approve . 2> /dev/null; echo $? > approve.txt
    HELIX_HOME={site.home.root} {HELIX} spectask approve "$HELIX_CARD_ID" --implementation 2> /dev/null
    echo $? > helix.txt
    """
    steps = [
        {"shell": "true", "args": {"description": "Looking around"} if runtime is Runtime.CLAUDE else {}},
        looking({"shell": DRIVE}),
        looking({"shell": "board activity . question"}),
        {"text": "Shall it be red or blue?"},
        {"shell": approve},
        {"text": "All done."},
    ]
    with StandIn(steps) as model:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", model.port) | ours
        site.apply(name="api")
        site.serve()
        site.apply(
            quick("a", description="Paint the door."),
            agent={"runtime": runtime.value},
            approvals={"implementation": "human"},
            startup={"script": "board setup . ok; sleep 600", "wait_seconds": 600},
        )
        assert "red or blue?" in site.until("a", reason="an answer to its question")["question"]
        site.helix("spectask", "comment", site.card("a")["id"], "Make it green")
        site.until("a", "implementation_review")
        eventually(lambda: "run" not in site.card("a"))

    assert seen[1]["status_line"] == "Reading the card"
    if runtime is Runtime.CLAUDE:
        one = ANSWER_USAGE[runtime]
        assert (seen[0]["status_line"], seen[0]["activity"]) == ("Looking around", "working")
        assert seen[1]["context_usage"]["tokens"] == one.tokens
    far = site.card("far", "api")
    assert (far["description"], far["new"], far["status"]) == ("Serve /releases", True, "backlog")
    assert site.call("why.explain", card=far["id"])["cause"] == "held"
    assert len({run["conversation"]["id"] for run in site.history("a", "RunEnded")}) == 1
    assert "Make it green" in json.dumps(model.requests[-1])

    assert site.call("why.explain", card=site.card("a")["id"])["cause"] == "gate"
    assert (site.landed(), site.history("a", "WorkApproved")) == ([], [])
    site.act("judge", "a", implementation=True)
    site.until("a", "done")
    wrote = {
        name: (site.repo / f"{name}.txt").read_text() for name in ("description", "done", "approve", "helix")
    }
    assert "has an unattended run" in wrote.pop("done")
    assert wrote == {"description": "Paint the door.\n", "approve": "2\n", "helix": "1\n"}
