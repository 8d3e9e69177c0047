"""What a card carries to its agent, and what becomes of its files."""

import io
import sys

import pytest
from msgspec.structs import asdict

from events.errors import HelixError
from orchestrator.operations.uploads import stage
from tests.harness import AGENT, eventually, gate, quick

GATED = {"spec": "auto", "implementation": "human"}


def edit(site, operation, name, **arguments):
    return site.call(f"editing.{operation}", card=site.card(name)["id"], **arguments)


def test_attachments_and_notes_reach_the_agent_and_the_worktree_is_kept_alive(site):
    site.apply(quick("a"), approvals=GATED, auto_start_backlog_tasks=False)
    for text in ("first", "second"):
        upload = stage(site.home, io.BytesIO(text.encode()), "notes.txt", f"the {text} file")
        edit(site, "attach", "a", files=[asdict(upload)])
    edit(site, "comment", "a", text="An early note")
    edit(site, "update", "a", changes={"keep_alive": True})
    site.script(
        "a",
        "implement",
        'cat "$HELIX_ATTACHMENTS_DIR"/notes.txt "$HELIX_ATTACHMENTS_DIR"/notes-2.txt >> a.txt',
    )
    site.serve()
    site.act("start", "a")
    site.until("a", "implementation_review")
    edit(site, "comment", "a", text="A later note")
    site.act("judge", "a", implementation=True, approved=False, comments="A rejection")
    site.until("a", "implementation_review")
    site.act("judge", "a", implementation=True)
    card = site.until("a", "done")

    prompt = site.prompts("a", "implement")[1]
    assert prompt.index("An early note") < prompt.index("A later note") < prompt.index("A rejection")
    assert "notes-2.txt` (text/plain): the second file" in prompt
    assert (site.changed_by("a"), site.git("show", "main:a.txt")) == (["a.txt"], "firstsecond" * 2)
    assert site.details("a")["worktree"] == str(site.home.worktree(card["id"]))
    edit(site, "update", "a", changes={"keep_alive": False})
    eventually(lambda: site.history("a", "WorktreeCleared"))
    assert not site.home.worktree(card["id"]).exists()


def test_another_agent_takes_over_with_the_files_and_the_end_of_the_transcript(site):
    command = [sys.executable, "-I", "-S", AGENT, str(site.scripts)]
    agents = [
        {"name": name, "runtime": "command", "command": command, "provider": name} for name in ("one", "two")
    ]
    first = f"echo beginning; head -c 50000 /dev/zero | tr '\\0' x; echo half way; {gate('never')}"
    site.script(
        "a", "implement", f"echo $HELIX_PROVIDER >> a.txt; [ $HELIX_PROVIDER = two ] || {{ {first}; }}"
    )
    site.serve()
    site.apply(quick("a"), agent=None, agents=agents)
    run = eventually(lambda: site.journal("a"))[0]["run_id"]
    eventually(lambda: "half way" in site.home.run_log(site.card("a")["id"], run).read_text())
    edit(site, "update", "a", changes={"agent": "two"})
    site.until("a", "done")

    before, after = site.prompts("a", "implement")
    assert "taking over" not in before
    assert "Another agent, one," in after and "half way" in after and "beginning" not in after
    assert (site.git("show", "main:a.txt"), site.attempts("a", "implement")) == ("one\ntwo", [1, 1])


def test_a_restored_card_carries_on_from_its_edits_and_a_deleted_one_leaves_no_file(site):
    site.script(
        "any",
        "implement",
        f'echo run >> "$HELIX_CARD_NAME.txt"; touch "$SCRIPTS/$HELIX_CARD_NAME.wrote"; {gate("all")}',
    )
    site.serve()
    site.apply(quick("a"), quick("b"))
    a, b = (site.card(name)["id"] for name in "ab")
    eventually(lambda: len(list(site.scripts.glob("*.wrote"))) == 2)
    edit(site, "archive", "a")
    edit(site, "delete", "b")
    eventually(lambda: len(site.events(types=["WorktreeCleared"])) == 2)

    assert list(site.home.root.glob(f"*/{b}")) == [] and not site.home.worktree(a).exists()
    assert (
        site.git("show", site.git("for-each-ref", "--format=%(refname):b.txt", f"refs/helix/kept/{b}"))
        == "run"
    )
    site.release("all")
    site.call("editing.archive", card=a, archived=False)
    site.until("a", "done")
    assert site.git("show", "main:a.txt") == "run\nrun"


def test_conflict_markers_are_still_known_after_a_card_is_archived_in_mid_repair(site):
    repair = f"{gate('a')}; echo $HELIX_ATTEMPT > a.txt"
    site.script("a", "implement", f"case $HELIX_ATTEMPT in 1) echo card > README.md;; *) {repair};; esac")
    site.serve()
    site.apply(quick("a"), approvals=GATED)
    card = site.until("a", "implementation_review")["id"]
    site.commit({"README.md": "the user's"})
    site.act("judge", "a", implementation=True)
    eventually(lambda: len(site.journal("a")) == 2)
    edit(site, "archive", "a")
    eventually(lambda: site.events(types=["WorktreeCleared"]))
    site.release("a")
    site.call("editing.archive", card=card, archived=False)
    assert "Conflict markers remain" in site.until("a", "implementation_failed")["metadata"]["error"]


def test_a_card_has_its_own_base_and_prefix_and_starts_from_a_branch(site):
    site.git("branch", "release")
    site.git("switch", "-c", "begun")
    site.commit({"begun.txt": "by hand"})
    site.git("switch", "main")
    site.apply()
    site.serve()
    branching = {"base": "release", "prefix": "fix/ticket", "start": "begun"}
    site.call(
        "cards.create", project="test", draft={"title": "a", "description": "a", "branching": branching}
    )
    card = site.until("a", "done")

    assert site.history("a", "AgentLaunched")[0]["branch"] == "fix/ticket-000001"
    assert (site.changed_by("a"), site.landed()) == (["a.txt", "begun.txt"], [])
    assert site.git("rev-parse", "release") == card["merge_commit_hash"] and "notices" not in card


def test_a_broken_template_pauses_the_project_and_costs_no_attempt(site):
    template = site.folder / "implement.md"
    template.write_text("{{ nonsense }}")
    site.serve(HELIX_LIBRARY_ROOT=str(site.folder))
    site.apply(quick("a"))
    site.until("a", reason="implement.md:1 is broken")
    template.unlink()
    site.call("projects.set_paused", paused=False)
    site.until("a", "done")
    assert site.attempts("a", "implement") == [1]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"runtime": "claude", "provider": "openai"}, "claude cannot use the provider"),
        ({"runtime": "codex", "provider": "azure", "credentials": "subscription"}, "cannot pay for"),
    ],
)
def test_a_provider_that_cannot_work_is_refused(site, agent, cause):
    with pytest.raises(HelixError, match=cause):
        site.apply(agent=agent)
