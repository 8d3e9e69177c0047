"""`board` in the runs of a real service."""

import json

from tests.harness import eventually, gate, quick
from tests.webhook import Webhook

ASK = """
if [ -e half.txt ]; then succeed; exit; fi
echo half > half.txt
board status . "Postgres or SQLite?" && board activity . question
echo "Both would do."
"""


def test_a_run_reports_files_cards_and_cannot_close_its_own(site):
    site.script(
        "a",
        "implement",
        f"""set -e
        board create --workspace api --worktree --branch fix/far "In Progress" far
        board status . "Halfway"; board activity . working; board move . Review
        ! board move . Done 2> refusal.txt
        touch "$SCRIPTS/said"; {gate("a")}""",
    )
    site.apply(name="api")
    site.serve()
    site.apply(quick("a"), approvals={"implementation": "human"})
    eventually((site.scripts / "said").exists)

    card = site.card("a")
    assert (card["status_line"], card["activity"], card["status"]) == (
        "Halfway",
        "working",
        "implementation_review",
    )
    assert "▶ Working · Halfway" in site.helix("spectask", "board", "--project", "test")
    assert "Says:       Halfway" in site.helix("spectask", "get", card["id"])
    assert "far [New]" in site.helix("spectask", "board", "--project", "api")
    position = site.events()[-1]["position"]
    [replayed] = site.json("replay", "--project", "test", "--at", position, "--json")
    assert replayed["status"] == "implementation_review"
    assert not {"status_line", "activity"} & set(replayed)

    site.release("a")
    eventually(lambda: "run" not in site.card("a"))
    assert "status_line" not in site.card("a")
    site.act("judge", "a", implementation=True)
    site.until("a", "done")
    assert "has an unattended run" in (site.repo / "refusal.txt").read_text()

    assert site.journal("far") == []
    site.call("cards.start", card=site.card("far", "api")["id"])
    assert site.until("far", "done", project="api")["branch_name"] == "fix/far"


def test_a_question_parks_the_card_until_a_comment_answers_it(site):
    site.script("a", "implement", ASK)
    site.script("b", "implement", "board move a Done 2> refusal.txt; succeed")
    with Webhook() as hook:
        site.serve(HELIX_NOTIFY=hook.url)
        site.apply(quick("a"), quick("b"), limits={"implementation": 1})
        site.until("b", "done")
        told = eventually(lambda: [body for body in map(json.dumps, hook.messages) if "SQLite" in body])
    card = site.card("a")
    assert card["question"] == "Postgres or SQLite?\n\nBoth would do."
    assert (site.repo / "refusal.txt").read_text() == 'board: "a" has work that has not landed\n'
    why = site.json("why", card["id"], "--json")
    assert why["reason"] == "Waiting for an answer to its question: Postgres or SQLite?"
    assert why["next_step"].startswith(f"helix spectask comment {card['id']}")
    assert "helix spectask comment" in told[0]
    assert "Postgres or SQLite?" in site.helix("report")

    site.stop()
    assert "Answered" in site.helix("spectask", "comment", card["id"], "SQLite, please")
    site.serve()
    site.until("a", "done")
    assert (site.attempts("a", "implement"), site.changed_by("a")) == ([1, 1], ["a.txt", "half.txt"])
    prompt = site.prompts("a", "implement")[1]
    assert prompt.index("Postgres or SQLite?") < prompt.index("SQLite, please")
    assert "board activity . question" in prompt


def test_set_up_ends_the_wait_for_it(site):
    script = 'if [ -e "$HOME/broken" ]; then board setup . failed; else board setup . ok; fi; sleep 600'
    startup = {"script": script, "wait_seconds": 600}
    site.serve()
    site.apply(quick("a"), startup=startup)
    assert "notices" not in site.until("a", "done")
    (site.folder / "user/broken").touch()
    site.apply(quick("a"), quick("b"), startup=startup)
    assert site.until("b", "done")["notices"] == ["The project's set-up reported that it failed"]
    assert "set-up reported that it failed" in site.prompts("b", "implement")[0]
