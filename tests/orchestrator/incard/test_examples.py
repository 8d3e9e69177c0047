"""Each example of the `board` command's manual, typed into a shell, with its output and exit code."""

import json
import os
import uuid

from events.cards import AgentLaunched
from orchestrator.incard.grammar import USAGE
from orchestrator.operations import runs
from orchestrator.operations.live_view import live_view

QUIET = (0, "", "")


def refused(why):
    return 1, "", f"board: {why}\n"


def ids(site):
    return {project["name"]: project["id"] for project in site.call("projects.listing")}


def live(card):
    return live_view(card.engine, card.state())


def test_workspaces(site, card):
    known = ids(site)
    assert card.sh("board workspaces") == (
        0,
        f"{known['web']}  web  local  {site.repo}  *\n"
        f"{known['api']}  api  local  {site.repo}\n"
        f"{known['gpu-box']}  gpu-box  ssh me@gpu-box  ~/train\n",
        "",
    )
    expected = [
        {
            "id": known["web"],
            "name": "web",
            "location": "local",
            "directory": str(site.repo),
            "current": True,
        },
        {"id": known["api"], "name": "api", "location": "local", "directory": str(site.repo)},
        {
            "id": known["gpu-box"],
            "name": "gpu-box",
            "location": "ssh",
            "host": "me@gpu-box",
            "directory": "~/train",
        },
    ]
    assert card.sh("board workspaces --json") == (0, json.dumps(expected, indent=2) + "\n", "")


def test_create_describe_and_list(site, card):
    branch = "helix/fix-the-login-redirect"
    runs.note(card.engine, card.id, card.caller.session, [AgentLaunched(card.caller.session, 1, branch)])
    created = card.sh('board create Backlog "Write the changelog"')
    changelog = site.card("Write the changelog", "web")
    assert created == (0, f"{changelog['id']} web\n", "")
    assert "new" not in changelog
    assert card.sh('board description "Write the changelog"') == QUIET
    assert card.sh('echo "Also update the docs." | board describe "Write the changelog" -') == QUIET
    assert card.sh('board description "Write the changelog"') == (0, "Also update the docs.\n", "")
    assert card.sh('board status . "Reproduced the bug, writing a test" && board activity . working') == QUIET

    listing = f"""\
web ({site.repo})

Backlog (1)
  Write the changelog  [{changelog["id"]}]  stopped · description

In Progress (1)
  Fix the login redirect  [{card.id}]  running, working, branch {branch}, this card
    status: Reproduced the bug, writing a test

Review (0)

Done (0)
"""
    assert card.sh("board list") == (0, listing, "")
    assert card.sh('PATH=/nowhere; "$BIKUBE_BIN/board" list') == (0, listing, "")
    empty = f"api ({site.repo})\n\nBacklog (0)\n\nIn Progress (0)\n\nReview (0)\n\nDone (0)\n"
    assert card.sh("board list --workspace api") == (0, empty, "")
    stopped = {
        "id": changelog["id"],
        "title": "Write the changelog",
        "state": "stopped",
        "hasDescription": True,
    }
    running = {"id": card.id, "title": "Fix the login redirect", "state": "running", "activity": "working"}
    running |= {"status": "Reproduced the bug, writing a test", "branch": branch, "self": True}
    expected = {
        "workspace": {"id": ids(site)["web"], "name": "web", "directory": str(site.repo)},
        "columns": [
            {"id": "backlog", "name": "Backlog", "cards": [stopped]},
            {"id": "in_progress", "name": "In Progress", "cards": [running]},
            {"id": "review", "name": "Review", "cards": []},
            {"id": "done", "name": "Done", "cards": []},
        ],
    }
    assert card.sh("board list --json") == (0, json.dumps(expected, indent=2) + "\n", "")


def test_a_task_is_handed_over_in_one_step(site, card):
    text = (
        "Add rate limiting to the public API: 100 requests a minute per token.\n"
        "Return 429 with a Retry-After header. Add tests."
    )
    command = 'board create --agent codex --description-file - --worktree Backlog "Add rate limiting"'
    done = card.sh(f"cat <<'EOF' | {command}\n{text}\nEOF")
    made = site.card("Add rate limiting", "web")
    assert done == (0, f"{made['id']} web\n", "")
    assert (made["description"], made["agent"]) == (text, "codex")
    assert made["branch_name"] == "helix/add-rate-limiting"
    assert site.git("branch", "--format=%(refname:short)") == "main"


def test_a_card_for_another_workspace_is_new_until_it_is_started(site, card):
    (site.repo / "task.md").write_text("List the releases.\n")
    done = card.sh(
        'board create --workspace api --description-file - Backlog "Add a /releases endpoint" < task.md'
    )
    made = site.card("Add a /releases endpoint", "api")
    assert done == (0, f"{made['id']} api\n", "")
    assert (made["description"], made["new"]) == ("List the releases.", True)
    assert "Waiting for a person to start it" in made["queue_reason"]
    assert "new" not in site.call("cards.start", card=made["id"])


def test_rename_move_and_describe(site, card):
    assert card.sh('board rename . "Fix the login redirect on Safari"') == QUIET
    assert card.sh("board move . Review") == QUIET
    moved = site.card("Fix the login redirect on Safari", "web")
    assert (moved["status"], moved["run"]["id"]) == ("implementation_review", card.caller.session)

    other = card.says("create", "In Progress", "Another").split()[0]
    assert card.sh(f"board move {other} Done") == QUIET
    assert site.card("Another", "web")["status"] == "done"

    site.commit({"notes/task.md": "Mind Safari’s cookies.\n\n", "empty": ""})
    assert card.sh("board describe . notes/task.md") == QUIET
    assert card.sh("board description .", LANG="C") == (0, "Mind Safari’s cookies.\n", "")
    assert card.sh("board describe . empty && board description .") == QUIET
    assert card.sh("board rename -- . --verbose") == QUIET
    assert card.state().name == "--verbose"


def test_status_and_activity_are_no_events(site, card):
    card.says("create", "Backlog", "Idle")
    before = site.events()
    for command, shown in (
        ('board status . "Running the test suite"', {"status_line": "Running the test suite"}),
        ('board status . ""', {}),
        ("board activity . working", {"activity": "working"}),
        ("board activity . waiting", {"activity": "waiting"}),
        ("board activity . question", {"activity": "question"}),
        ("board activity . none", {}),
    ):
        assert (card.sh(command), live(card)) == (QUIET, shown)
    assert card.sh("board status Idle Busy") == refused('"Idle" is not running')
    assert card.sh("board activity Idle working") == refused('"Idle" is not running')
    assert site.events() == before


def test_the_commands_that_hooks_and_set_up_run(site, card):
    conversation = str(uuid.uuid4())
    assert card.sh(f"board session . {conversation}") == QUIET
    assert card.state().conversation.id == conversation

    usage = {"input_tokens": 900, "cache_read_input_tokens": 49_000, "output_tokens": 100}
    answer = {"type": "assistant", "message": {"usage": usage}}
    aside = {"type": "assistant", "isSidechain": True, "message": {"usage": {"input_tokens": 1}}}
    (site.repo / "t.jsonl").write_text(f'{json.dumps(answer)}\n{json.dumps(aside)}\n{{"usage": cut')
    assert card.sh("board usage . t.jsonl") == QUIET
    context = {
        "tokens": 50_000,
        "window": 200_000,
        "percent": 25,
        "input_tokens": 49_900,
        "output_tokens": 100,
    }
    assert live(card) == {"context_usage": context}
    assert card.sh("board usage . gone.jsonl") == refused("can't read gone.jsonl")

    assert card.sh("board setup . ok") == QUIET
    assert card.state().notices == ()
    assert card.sh("board setup . failed") == QUIET
    assert card.state().notices == ("The project's set-up reported that it failed",)


def test_help_and_errors(site, card):
    for command in ("board help", "board", "board --help"):
        assert card.sh(command, BIKUBE_CARD_ID="") == (0, USAGE, "")
    assert "board session" in USAGE
    assert "board usage" not in USAGE
    for command in ("board move .", "board list --all"):
        assert card.sh(command, BIKUBE_CARD_ID="") == (2, "", USAGE)

    for _ in range(2):
        card.says("create", "Backlog", "Fix tests")
    assert card.sh("board move . QA") == refused(
        'no column "QA"; columns are: Backlog, In Progress, Review, Done'
    )
    assert card.sh('board move "Fix tests" Done') == refused(
        '2 cards are titled "Fix tests"; use the card id'
    )
    assert card.sh("board list --workspace apii") == refused("no workspace named apii")

    (site.repo / "latin").write_bytes(b"caf\xe9")
    (site.repo / "long").write_text("é" * 100_001)
    (site.repo / "longest").write_text("𝄞" * 100_000 + "\n\n")
    assert card.sh("board describe . missing") == refused("can't read missing")
    assert card.sh("board describe . latin") == refused("latin is not UTF-8 text")
    assert card.sh("board describe . - < latin") == refused("stdin is not UTF-8 text")
    assert card.sh("board describe . long") == refused("Description is longer than 100,000 characters")
    assert card.sh("board describe . longest && board description .") == (0, "𝄞" * 100_000 + "\n", "")
    assert card.sh(f"board status . {'x' * 8193}") == refused("request too long")


def test_where_it_works(site, card):
    inside, card.environment = card.environment, site.environment
    assert card.sh("board list")[0] == 127
    assert card.sh(f"{inside['BIKUBE_BIN']}/board list") == refused("not running inside a Helix card")

    card.environment = inside
    (site.repo / "json.py").write_text("raise SystemExit(9)")
    assert card.sh("board status . Here", PYTHONPATH=str(site.repo)) == QUIET
    card.close()
    assert card.sh("board list") == refused("Helix is not running")
    # As a service that was killed leaves it.
    card.spool.mkdir()
    os.mkfifo(card.spool / "bell")
    assert card.sh("board list") == refused("Helix is not running")
