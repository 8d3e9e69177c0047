"""What the board's commands add to the original's."""

import json
import re

import pytest
from rich.console import Console

from orchestrator.cli.board_text import board_text
from orchestrator.cli.board_view import columns
from tests.file_server import serving
from tests.harness import quick
from tests.terminal import Terminal

STILL = {"auto_start_backlog_tasks": False}


@pytest.fixture
def sh(site):
    return Terminal(site)


def test_a_dry_run_shows_the_changes_and_the_order_and_changes_nothing(site, sh):
    tasks = [
        "a",
        {"title": "b", "priority": "critical", "depends_on": "a"},
        {"title": "c", "priority": "high"},
    ]
    site.apply("a", verify=None, **STILL)
    before = site.events()
    assert sh(f"helix apply --dry-run -f {site.project_file(*tasks, limits={'review': 0})}").splitlines() == [
        'Would update project "test", and add 2 cards.',
        "  auto_start_backlog_tasks: false → true",
        "  kanban.wip_limits.review: 2 → 0",
        '  verify: null → ""',
        "Order of the pull (+ is new):",
        "   1 + c (high)",
        "   2   a (medium)",
        "   3 + b (critical, after a)",
        "Nothing was changed.",
    ]
    assert site.events() == before


def test_a_file_from_a_url_needs_consent_for_its_commands_and_reads_no_local_file(site, sh):
    site.project_file("a", verify="make check")
    site.project_file({"title": "a", "prompt_file": "README.md"}, name="reader")
    with serving(site.folder) as url:
        assert re.search(r"(?s)verify: make check.*--yes", sh.refusal(f"helix apply -f {url}/test.yaml"))
        assert "make check" in sh(f"helix apply -f {url}/test.yaml --dry-run")
        assert "local files" in sh.refusal(f"helix apply -f {url}/reader.yaml --yes")
        assert "404" in sh.refusal(f"helix apply -f {url}/gone.yaml")
        assert site.events() == []
        sh(f"helix apply -f {url}/test.yaml --yes")
    assert list(site.cards()) == ["a"]


def test_apply_says_which_cards_of_an_unattended_board_wait_for_a_person(site, sh):
    def closing_line(**spec):
        return sh.run(f"helix apply -f {site.project_file(**spec)}").stderr.splitlines()[-1]

    assert closing_line().endswith("only a card that fails waits for a person.")
    assert "rejected twice" in closing_line(approvals={"spec": "auto", "implementation": "agent"})
    assert "spends its budget" in closing_line(budget={"card_tokens": 1000})


def test_applying_again_duplicates_no_renamed_archived_or_deleted_card(site, sh):
    tasks = ["renamed", "archived", "deleted"]
    site.apply(*tasks, **STILL)
    for line in ("update 1 -n once", "update 1 -n twice", "archive 2", "delete 3 -f"):
        sh(f"helix spectask {line}")
    site.apply(*tasks, {"title": "new", "depends_on": "deleted"}, **STILL)
    assert list(site.cards()) == ["twice", "new"]


def test_a_forked_samples_card_goes_to_done(site, sh):
    sh("helix project fork word-frequency-cli -n words")
    assert "already has" in sh.refusal("helix project fork word-frequency-cli -n words")
    [project] = sh.json("helix project list --json")
    site.script("any", "implement", "echo done > NOTES.txt")
    site.serve()
    site.apply(name="words", repository=None, verify="test -e wordfreq/cli.py", **STILL)
    name = sh.json("helix spectask get 1 --json")["name"]
    sh("helix spectask start 1")
    site.until(name, "done", project="words")
    assert site.git("-C", project["repository"], "show", "main:NOTES.txt") == "done"
    assert f"Done (1)\n  • {name}" in sh("helix project tasks words")


def test_dependencies_are_replaced_cleared_and_refused(site, sh):
    site.apply("a", "b", "c", **STILL)
    site.apply("elsewhere", name="other", repository=None)
    sh("helix spectask update 3 --depends-on 1,2")
    assert [card["name"] for card in site.details("c")["depends_on"]] == ["a", "b"]
    for other, words in {1: "itself", 3: "circular", 4: "same project", 99: "not found"}.items():
        assert words in sh.refusal(f"helix spectask update 1 --priority low --depends-on {other}")
    assert site.card("a")["priority"] == "medium"
    sh("helix spectask update 3 --depends-on ''")
    assert "depends_on" not in site.details("c")


@pytest.mark.parametrize("removal", ["archive 1", "delete 1 -f"])
def test_taking_away_a_dependency_does_not_meet_it_and_why_gives_the_way_out(site, sh, removal):
    site.serve()
    site.apply(quick("a"), quick("b", depends_on="a"), **STILL)
    sh("helix spectask start 2")
    gone = site.card("a")["id"]
    assert 'waits for it: #2 "b"' in sh.run(f"helix spectask {removal}").stderr
    assert site.card("b")["queue_reason"].startswith('Waiting for dependency "a"')
    assert re.search(rf"Depends on: #1 a \(.*{removal.split()[0]}d\)", sh("helix spectask get 2"))
    why = sh.json("helix why 2 --json")
    assert why["blocked_by"] == [gone]
    sh(why["next_step"])
    if removal == "archive 1":
        sh("helix spectask start 1")
    site.until("b", "done")


def test_failed_cards_are_retried_with_a_note_and_approved_together(site, sh):
    site.script("any", "implement", "exit 1")
    site.serve()
    site.apply(quick("a"), quick("b"), approvals={"implementation": "human"})
    failed = [site.until(name, "implementation_failed")["id"] for name in "ab"]
    assert "❌" in sh("helix spectask board")
    site.script("any", "implement", "succeed")
    sh("helix spectask comment 1 'Try the other way'")
    assert "Try the other way" in sh("helix spectask get 1")
    assert sh("helix spectask start --failed -q").split() == failed
    for name in "ab":
        site.until(name, "implementation_review")
    assert sh.run("helix spectask start --failed").stderr == "No card has failed.\n"
    assert "no card" in sh.refusal("helix spectask approve 1 99 --implementation")
    assert site.history("a", "WorkApproved") == []
    sh("helix spectask approve 1 2 --implementation")
    site.drained()


def test_start_takes_an_agent_and_waits_only_if_there_is_a_service(site, sh):
    site.apply("a", **STILL)
    started = sh.run("helix spectask start 1 --agent codex --wait")
    assert started.returncode == 0
    assert "no service is running" in started.stderr
    assert site.card("a")["agent"] == "codex"


def test_every_read_gives_json(site, sh):
    site.apply("a", **STILL)
    for read in ("board", "get 1", "progress 1", "label list", "attachments 1", "list-agents"):
        assert isinstance(sh.json(f"helix spectask {read} --json"), list | dict)
    for read in ("list", "samples", "tasks"):
        assert sh.json(f"helix project {read} --json")


def test_a_near_miss_gets_the_name_that_was_meant(site, sh):
    site.apply("a", **STILL)
    for line, (meant, code) in {
        "aply": ("apply", 2),
        "spectask bord": ("board", 2),
        "spectask board --lable x": ("--label", 2),
        "spectask board --status spec_reveiw": ("spec_review", 1),
        "spectask move 1 backlgo": ("backlog", 1),
        "spectask update 1 --status dnoe": ("done", 1),
        "spectask board -p tset": ("test", 1),
        "spectask update 1 --agent codx": ("codex", 1),
        "project fork modern-todo": ("modern-todo-app", 1),
    }.items():
        assert re.search(f"(?i)did you mean.*{meant}", sh.refusal(f"helix {line}", code=code)), line
    assert "spec_generation, spec_review" in sh.refusal("helix spectask board --status planning")


def test_on_a_narrow_terminal_a_cards_facts_fold_and_its_state_stays_readable(site):
    site.apply({"title": "a", "labels": ["one", "two"]}, **STILL)
    site.act("move", "a", target="implementation_review")
    board = site.call("reading.board", project="test")
    folded = [line for line in board_text(**board, width=80).splitlines() if " | " in line]
    assert len(folded) == 2
    assert max(map(len, folded)) <= 80
    board["cards"][0].pop("queue_reason", None)
    console = Console(width=80, record=True)
    console.print(columns(board, 24))
    screen = console.export_text()
    assert all(words in screen for words in ("implementation (1)", "0 of 5 slots", "to review"))


def test_bash_completes_commands_cards_and_names(site, sh):
    site.apply("a", **STILL)
    assert "_HELIX_COMPLETE" in sh("helix completion bash")
    for typed, offered in {
        "spec": "plain,spectask",
        "st get ": "plain,1",
        "st board -p t": "plain,test",
        "st move 1 pl": "plain,planning",
        "st board --status spec_f": "plain,spec_failed",
        "st update 1 --agent com": "plain,command",
        "project fork mod": "plain,modern-todo-app",
        "apply -f pro": "file,pro",
    }.items():
        place = str(typed.count(" ") + 1)
        sh.variables = {
            "_HELIX_COMPLETE": "bash_complete",
            "COMP_WORDS": f"helix {typed}",
            "COMP_CWORD": place,
        }
        assert sh("helix").split() == [offered]


SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(site, sh, saved):
    brief = "Crème brûlée\n\nTwo lines.\n"
    project = "---\nmetadata: {name: test}\nspec:\n  guidelines:\n  kanban: {wip_limits: {review: '7'}}\n"
    project += "  tasks:\n    - {title: Thé, prompt_file: résumé.md}\n"
    (site.repo / "résumé.md").write_bytes(saved(brief))
    (site.repo / "project.yaml").write_bytes(saved(project))
    sh("helix apply -f project.yaml")
    sh("helix spectask create -p test -n b --prompt-file résumé.md --attach résumé.md")
    assert {name: card["description"] for name, card in site.cards().items()} == dict.fromkeys(
        ("Thé", "b"), brief.strip()
    )
    assert "review 0/7" in sh("helix spectask board -p test")
    [attached] = json.loads(sh("helix spectask attachments 2 --json"))
    assert attached["filename"] == "résumé.md"
    assert site.home.attachment(attached["id"]).read_bytes() == saved(brief)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_in_a_prompt_and_kept_in_an_attachment(site, sh, encoding):
    site.apply("a", **STILL)
    (site.repo / "brief.txt").write_text("Café", encoding)
    for line in ("spectask create --prompt-file", "apply -f"):
        assert "brief.txt:1: this is not UTF-8" in sh.refusal(f"helix {line} brief.txt")
    sh("helix spectask attach 1 brief.txt")
    [attached] = sh.json("helix spectask attachments 1 --json")
    assert site.home.attachment(attached["id"]).read_bytes() == "Café".encode(encoding)
