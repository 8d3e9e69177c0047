"""How words are understood, what is refused, and what a spool does with what it should not hold."""

import json
import os
import random
import subprocess
import uuid

import pytest
from msgspec.structs import replace

from orchestrator.domain import commands
from orchestrator.incard import claude_hooks, client, grammar
from orchestrator.incard.spool import serving
from orchestrator.incard.wire import Hook, Reply
from orchestrator.operations import in_card_creating, runs
from orchestrator.operations.live_view import live_view
from tests.harness import eventually, quick


@pytest.mark.parametrize(
    "line",
    [
        "approve .",
        "list --json --json",
        "list --workspace",
        "list --workspace=api",
        "workspaces --workspace api",
        "activity . working --workspace api",
        "activity . asleep",
        "session . 123",
        "setup . maybe",
        "create --branch b Backlog T",
        "create --agent clippy Backlog T",
        "create Backlog",
    ],
)
def test_wrong_usage(line):
    with pytest.raises(grammar.Misuse):
        grammar.parse(line.split())


def test_naming(site, card):
    far = card.says("create", " review ", "--workspace", " API ", " Far\x1b[31m\naway\a ").split()[0]
    assert site.card("Far away", "api")["status"] == "spec_review"
    assert card.refusal("rename", "Far away", "x") == 'no card "Far away" in this workspace'
    assert (
        card.refusal("rename", "--workspace", "api", "far away", "x")
        == 'no card "far away" in this workspace'
    )
    assert card.refusal("description", far[:-1]) == f'no card "{far[:-1]}" in this workspace'
    assert card.refusal("activity", far, "working") == f'no card "{far}" in this workspace'
    card.says("rename", far, "Near")
    card.says("move", "Near", "backlog", "--workspace", site.card("Near", "api")["project_id"])
    assert site.card("Near", "api")["status"] == "backlog"
    assert card.refusal("rename", ".", " \x1b[0m ") == "a title is required"
    site.call("editing.archive", card=far)
    assert card.refusal("description", far) == f'no card "{far}" in this workspace'

    card.says("status", ".", "a\tb \x1b]0;title\a" + "é" * 300)
    assert live_view(card.engine, card.state())["status_line"] == "a b " + "é" * 196
    site.apply(name="API")
    assert card.refusal("list", "--workspace", "api") == "2 workspaces are named api; use its id"


def test_a_status_may_begin_with_dashes():
    assert grammar.parse(["status", ".", "--force is gone"]).operands == [".", "--force is gone"]


def test_only_a_person_meets_or_unmeets_a_dependency_by_a_move(site, card):
    tasks = quick("first"), quick("second", depends_on=["first"]), quick("spare"), quick("taken")
    site.apply(*tasks, name="api", auto_start_backlog_tasks=False)
    first, second, spare, taken = (site.card(task["title"], "api")["id"] for task in tasks)
    assert card.refusal("move", first, "Done") == '"second" depends on "first"; only a person can close it'
    assert card.state(second).unmet == (first,)
    card.says("move", first, "Review")
    card.says("move", spare, "Done")
    site.call("cards.move", card=first, target="done")
    assert "only a person can reopen it" in card.refusal("move", first, "Backlog")
    assert card.state(second).unmet == ()
    site.call("takeovers.take", card=taken, opening_id="opn_1")
    assert card.refusal("move", taken, "Done") == 'a person has "taken" open'


def test_a_spool_is_removed_however_deep_its_folders_go(tmp_path):
    with serving(tmp_path / "spool", lambda _: Reply()):
        subprocess.run(["mkdir", "-p", "d/" * 1500], cwd=tmp_path / "spool", check=True)
    assert not (tmp_path / "spool").exists()


def test_another_organisation_is_out_of_reach(site, card):
    site.helix("org", "create", "others")
    site.helix("apply", "-f", site.project_file("Secret", name="theirs"), HELIX_ORG="others")
    secret = site.card("Secret", "theirs")
    assert "theirs" not in card.says("workspaces")
    assert card.refusal("list", "--workspace", secret["project_id"]).startswith("no workspace named")
    assert card.refusal("description", secret["id"]).startswith("no card")


def test_a_moved_card_goes_to_the_bottom(card):
    now = card.engine.clock()
    card.engine.clock = iter(range(now, now + 100)).__next__
    for column, title in (("Backlog", "first"), ("Review", "second")):
        card.says("create", column, title)
    card.says("move", "first", "Review")
    review = json.loads(card.says("list", "--json"))["columns"][2]
    assert [each["title"] for each in review["cards"]] == ["second", "first"]


def test_branches_and_agents_of_new_cards(site, card):
    def branch(title, *options):
        return card.state(
            card.says("create", "--worktree", *options, "Backlog", title).split()[0]
        ).branching.name

    site.git("branch", "helix/cafe-au-lait")
    assert branch("Café au lait!") == "helix/cafe-au-lait-2"
    assert branch("?!") == "helix/card"
    assert branch("word " * 20) == "helix/" + "-".join(["word"] * 8)
    assert branch("Chosen", "--branch", "fix/it") == "fix/it"
    site.apply(name="bare", repository=None)
    for options, why in {
        ("--branch", "a..b"): "Not a valid branch name",
        ("--branch", "-f"): "Not a valid branch name",
        ("--branch", ""): "Not a valid branch name",
        ("--branch", "b" * 201): "Branch name is too long",
        ("--branch", "main"): "a branch named 'main' already exists",
        ("--branch", "main/sub"): "a branch named 'main' already exists",
        ("--workspace", "gpu-box"): "gpu-box is an SSH workspace",
        ("--workspace", "bare"): "bare is not in a git repository",
    }.items():
        assert card.refusal("create", "--worktree", *options, "Backlog", "T") == why
    assert card.refusal("create", "--agent", "pi", "Backlog", "T").startswith(
        "web has no agent pi; its agents"
    )
    assert card.state(card.says("create", "Backlog", "T").split()[0]).agent == ""


def test_a_run_creates_only_so_many_cards(card, monkeypatch):
    monkeypatch.setattr(in_card_creating, "MOST_PROPOSALS", 2)
    assert [card.ask("create", "Backlog", "More").error for _ in range(3)] == [
        "",
        "",
        "one run may create 2 cards",
    ]


def test_a_caller_has_only_its_own_run_and_verbs(site, card):
    card.says("create", "Backlog", "Other")
    remote = replace(card.caller, verbs=frozenset({"status", "description"}))
    assert card.ask("status", ".", "Fine", caller=remote).ok
    assert card.refusal("list", caller=remote) == "list is not available from this host"
    assert "--workspace" in card.refusal("description", "--workspace", "api", ".", caller=remote)
    assert "only this card's" in card.refusal("description", "Other", caller=remote)
    gone = '"Fix the login redirect" is not running'
    assert card.refusal("create", "Backlog", "Late", caller=replace(card.caller, session="run_old")) == gone
    runs.change_card(card.engine, card.id, commands.stop)
    assert card.refusal("rename", "Other", "Late") == gone


def test_hooks_fill_in_only_what_the_agent_has_not_said(card):
    def after(event, attended=False, **given):
        fields = claude_hooks.report(json.dumps({"hook_event_name": event, **given}).encode())
        card.says("hook", hook=Hook(**fields["hook"]), caller=replace(card.caller, attended=attended))
        view = live_view(card.engine, card.state())
        return view.get("activity"), view.get("status_line")

    edit = {"tool_name": "Edit", "tool_input": {"file_path": "/tree/app.py"}}
    assert after("PreToolUse", **edit) == ("working", "Editing app.py")
    assert after("PreToolUse", tool_name="Bash", tool_input={"command": "KEY=1 x"})[1] == "Running a command"
    assert after("Notification", True, notification_type="permission_prompt")[0] == "question"
    assert after("Stop", True) == ("waiting", None)
    conversation = str(uuid.uuid4())
    assert after("UserPromptSubmit", True, session_id=conversation) == ("working", None)
    assert card.state().conversation is None, "it is not claude's card"
    card.says("status", ".", "Which database?")
    card.says("activity", ".", "question")
    assert after("PreToolUse", **edit) == after("Stop") == ("question", "Which database?")


def test_no_words_end_in_an_exception_or_start_anything(site, card):
    card.says("create", "Backlog", "Other")
    words = [
        ".",
        "Other",
        "Done",
        "Review",
        "backlog",
        "",
        "\0",
        "question",
        "ok",
        "%",
        "'",
        "../..",
        "-",
        "é" * 600,
    ]
    options = [[], [], ["--workspace", "api"], ["--worktree"], ["--json"], ["--"], ["--workspace", "\0"]]
    verbs = [
        "list",
        "create",
        "rename",
        "move",
        "description",
        "describe",
        "status",
        "activity",
        "setup",
        "hook",
    ]
    chance = random.Random(7)
    codes = set()
    for _ in range(400):
        argv = [
            chance.choice(verbs),
            *chance.choice(options),
            *chance.choices(words, k=chance.choice((1, 2, 2))),
        ]
        codes.add(card.ask(*argv, text=chance.choice(words)).code)
    assert codes == {0, 1, 2}
    assert [event["card_id"] for event in site.events(types=["CardStarted", "RunDispatched"])] == [
        card.id
    ] * 2
    assert not card.state().run.stopping
    site.helix("replay", "--check")


def test_a_spool_reads_only_plain_files_and_writes_only_in_itself(tmp_path, monkeypatch):
    spool, outside, asked = tmp_path / "spool", tmp_path / "outside", []
    good = b'{"v": 1, "argv": ["list"], "cardId": "spt_of_another"}'
    outside.write_bytes(good)

    def ring(make):
        name = os.urandom(8).hex()
        make(spool / f"{name}.request")
        with open(spool / "bell", "w") as bell:
            bell.write(f"../outside\n{name}\n")
        return spool / f"{name}.reply"

    def reply_to(make):
        reply = ring(make)
        return json.loads(eventually(lambda: reply.exists() and reply.read_text()))

    def with_a_link_for_its_reply(path):
        path.write_bytes(good)
        path.with_suffix(".reply").symlink_to(outside)

    with serving(spool, lambda request: asked.append(request) or Reply(output="fine")):
        ring(lambda path: path.symlink_to(outside))
        ring(lambda path: path.mkdir())
        for make in (os.mkfifo, lambda path: path.hardlink_to(outside)):
            assert reply_to(make)["error"].startswith("not a valid request")
        for sent in (b"\xff", b"[]", b'{"argv": [1]}', b'{"argv": [], "v": 2}', b'{"x":' + b"[" * 100_000):
            assert reply_to(lambda path, sent=sent: path.write_bytes(sent))["code"] == 1
        assert (
            reply_to(lambda path: path.write_bytes(good + b" " * (512 << 10)))["error"] == "request too long"
        )
        assert asked == []
        ring(with_a_link_for_its_reply)
        assert reply_to(lambda path: path.write_bytes(good))["output"] == "fine"
    assert (len(asked), outside.read_bytes(), spool.exists()) == (2, good, False)


def test_a_request_that_gets_no_answer_is_withdrawn(tmp_path, monkeypatch, capfd):
    os.mkfifo(tmp_path / "bell")
    deaf = os.open(tmp_path / "bell", os.O_RDWR)
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr("sys.argv", ["board", "create", "Backlog", "Once"])
    monkeypatch.setenv(client.CARD, "spt_1")
    monkeypatch.setenv(client.SPOOL, str(tmp_path))
    assert (client.main(), capfd.readouterr().err) == (1, "board: no answer from Helix\n")
    assert os.listdir(tmp_path) == ["bell"]
    os.close(deaf)
