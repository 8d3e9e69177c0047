"""Each command line of the original board's manual, as it is written there, over `HELIX_URL` with a key."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.file_server import serving
from tests.harness import HELIX, Site, eventually, quick
from tests.terminal import Terminal

EXAMPLE = Path(__file__).with_name("board_example.yaml").read_text()
HUMAN = {"spec": "human", "implementation": "human"}
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
TASK_KEYS = """id project_id user_id organization_id name description type priority status original_prompt
    requirements_spec technical_design implementation_plan spec_revision_count just_do_it_mode merged_to_main
    created_by created_at updated_at archived labels public_design_docs keep_alive planning_options"""
FINISHED_TASK_KEYS = """status_updated_at helix_app_id planning_session_id task_number design_doc_path
    branch_name base_branch spec_approval spec_approved_by spec_approved_at implementation_approved_by
    implementation_approved_at last_push_commit_hash merged_at merge_commit_hash planning_started_by
    planning_started_at started_at completed_at agent_work_state"""
PROJECT_KEYS = """id name description user_id organization_id technologies status default_repo_id
    default_branch github_repo_url default_helix_app_id guidelines guidelines_version startup_script
    startup_script_from_yaml auto_start_backlog_tasks next_task_number created_at updated_at metadata stats"""
ATTACHMENT_KEYS = "id spec_task_id project_id user_id filename mime_type size_bytes created_at"
REPOSITORY_KEYS = """id name description owner_id organization_id repo_type status clone_url default_branch
    is_external created_at updated_at"""


def missing(keys, record):
    return set(keys.split()) - set(record)


class Board(Terminal):
    """A project of one test's own, on the service that all share."""

    def __init__(self, shared, name):
        super().__init__(shared.site)
        self.name, self.names, self.variables = name, dict(shared.names), dict(shared.variables)

    def seed(self, *tasks, **spec):
        """`spt_01xxx` is the first task."""
        spec = {"auto_start_backlog_tasks": False, "approvals": HUMAN, "limits": {"review": 0}} | spec
        path = self.site.project_file(*tasks, name=self.name, **spec)
        self.names["prj_01xxx"] = re.search(r"prj_\w+", self(f"helix apply -f {path} -o acme"))[0]
        ids = [card["id"] for card in self.json("helix spectask board -p prj_01xxx --json")]
        self.names |= dict(zip(["spt_01xxx"], ids, strict=False))
        return ids

    def card(self, card="spt_01xxx"):
        return self.json(f"helix spectask get {card} --json")

    def until(self, status, card="spt_01xxx"):
        return eventually(lambda: (found := self.card(card))["status"] == status and found, every=0.05)

    def created(self, line):
        return self.card(re.fullmatch(r"✅ Created spec task: .+ \(ID: (spt_\w{26})\)\n", self(line))[1])

    def says(self, line, expected):
        assert self(line) == self.filled(expected) + "\n"

    def shown(self, line):
        return re.findall("• (.+)", self(line))

    def shell(self, script):
        path = ":".join([str(Path(HELIX).parent), self.site.environment["PATH"]])
        environment = self.site.environment | self.variables | {"PATH": path}
        command = ["bash", "-eo", "pipefail", "-c", self.filled(script)]
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("board").resolve())
    terminal = Terminal(site)
    site.serve()
    try:
        terminal.go_over_http()
        terminal.names["org_01xxx"] = terminal("helix org create acme").strip()
        terminal.names["usr_01xxx"] = terminal("helix org add-member member -o acme").strip()
        yield terminal
    finally:
        site.close()


@pytest.fixture
def board(shared, request):
    return Board(shared, request.node.name[:50])


@pytest.fixture
def with_jq(board):
    for tool in ("jq", "xargs"):
        if not (link := board.site.folder / "bin" / tool).exists():
            link.symlink_to(shutil.which(tool))
    return board


def test_projects_and_samples(board):
    assert board("helix project samples").count("ID: ") >= 3
    narrowed = board("helix project samples --category web --difficulty beginner")
    assert re.findall("ID: (.+)", narrowed) == ["modern-todo-app"]

    forked = board('helix project fork modern-todo-app -n "My App" -o acme')
    board.names["prj_01xxx"] = re.search("^Project ID: (.+)", forked, re.M)[1]
    count = int(re.search("^Tasks Created: (.+)", forked, re.M)[1])
    listed = board("helix project list -o acme")
    assert board.filled("ID: prj_01xxx\nName: My App\n") in listed
    groups = re.findall(r"^(\w.+) \((\d+)\)$", board("helix project tasks prj_01xxx"), re.M)
    others = ("Planning", "In Progress", "Review", "Done", "Failed")
    assert groups == [("Backlog", str(count)), *((name, "0") for name in others)]
    assert len(board.json('helix api "/spec-tasks?project_id=prj_01xxx"')) == count > 0
    assert not missing(PROJECT_KEYS, board.json("helix api /projects/prj_01xxx"))

    board.variables["HELIX_ORG"] = "acme"
    assert board("helix project list") == board("helix proj ls") == board("helix p ls --org acme") == listed
    board("helix org create other")
    assert "My App" not in board("helix project list -o other")


def test_the_example_applies_from_a_file_a_url_and_stdin(board):
    site = board.site
    for name in ("my-api", "my-frontend"):
        site.git("clone", "--quiet", ".", str(site.folder / name))
    text = EXAMPLE.replace("https://github.com/org", str(site.folder))
    (site.repo / "project.yaml").write_text(text)

    applied = board.run("helix apply -f project.yaml -o acme")
    said = re.match(r"Project created \((prj_\w{26})\)\nAgent app: (app_\w{26})\n", applied.stdout)
    assert said, applied.stderr
    assert "spec.guidelines" in applied.stderr
    board.names |= {"prj_01xxx": said[1], "app_01xxx": said[2]}
    project = board.json("helix api /projects/prj_01xxx")
    assert project["organization_id"] == board.names["org_01xxx"]
    assert project["technologies"] == ["React", "Go", "PostgreSQL"]
    assert project["startup_script"] == yaml.safe_load(text)["spec"]["startup"]["script"].strip()
    limits = project["metadata"]["board_settings"]["wip_limits"]
    assert (limits["planning"], limits["implementation"], limits["review"]) == (5, 3, 3)
    repositories = board.json("helix api /projects/prj_01xxx/repositories")
    assert [each["name"] for each in repositories] == ["my-api", "my-frontend"]
    assert project["default_repo_id"] == repositories[0]["id"]
    agent = "Agent: builder\n  ID: app_01xxx\n  Assistant: builder\n  Agent type: zed_external\n"
    agent += "  Runtime: claude_code\n  Model: claude-sonnet-4-5\n"
    assert board.filled(agent) in board("helix spectask list-agents")
    assert board.filled(agent) in board("helix st agents -o acme --zed-external-only")

    updated = "Project updated (prj_01xxx)\nAgent app: app_01xxx"
    with serving(site.repo) as url:
        # A file from a URL that carries commands needs consent, which the original does not ask for.
        assert "go run ./cmd/server" in board.refusal(f"helix apply -f {url}/project.yaml")
        board.says(f"helix apply -f {url}/project.yaml --yes", updated)
        (site.repo / "project.yaml").write_text(re.sub(r"(?s)  startup:.*?cmd/server\n", "", text))
        board.says(f"helix apply -f {url}/project.yaml", updated)
    assert board.json("helix api /projects/prj_01xxx")["startup_script"] == ""
    board("helix apply -f -", stdin=text.replace("backlog_tasks: true", "backlog_tasks: false"))
    assert board.json("helix api /projects/prj_01xxx")["auto_start_backlog_tasks"] is False
    assert board.shown("helix spectask board --project prj_01xxx") == ["Set up CI"]


def test_a_project_with_no_repository_gets_a_hosted_one(board):
    board.seed("report", repository=None)
    assert board.json("helix api /projects/prj_01xxx/repositories") == []
    assert "has no repository" in board.refusal("helix spectask start spt_01xxx")
    hosted = board.json(
        r"""helix api -X POST /git/repositories --input '{
          "name": "scratch",
          "repo_type": "code",
          "owner_id": "usr_01xxx",
          "organization_id": "org_01xxx",
          "project_id": "prj_01xxx",
          "is_external": false,
          "default_branch": "main",
          "initial_files": {"README.md": "# scratch\n"}
        }'"""
    )
    assert not missing(REPOSITORY_KEYS, hosted)
    assert re.fullmatch(r"code-scratch-\w{26}", hosted["id"])
    assert board.site.git("-C", hosted["clone_url"], "show", "main:README.md") == "# scratch"
    board.names["code-scratch-01xxx"] = hosted["id"]
    assert board.json("helix api -X PUT /projects/prj_01xxx/repositories/code-scratch-01xxx/primary")[
        "message"
    ]
    assert board.json("helix api /projects/prj_01xxx")["default_repo_id"] == hosted["id"]
    board("helix spectask move spt_01xxx backlog")
    assert board("helix spectask start spt_01xxx").startswith("✅ Task status: ")
    assert board.until("spec_review")["requirements_spec"]


def test_reading_the_board(board):
    tasks = [{"title": "both", "labels": ["bug", "ui"]}, {"title": "bug", "labels": ["bug"]}, "mine", "old"]
    _, bug, mine, old = board.seed(*tasks)
    board(f"helix spectask update {mine} --assignee usr_01xxx")
    board(f"helix spectask archive {old}")
    board(f"helix spectask move {bug} review")
    for flags, names in {
        "": ["both", "mine", "bug"],
        "--status spec_review": ["bug"],
        "--label bug --label ui": ["both"],
        "--assignee usr_01xxx": ["mine"],
        "--include-archived": ["both", "mine", "old", "bug"],
        "--archived-only": ["old"],
    }.items():
        assert board.shown(f"helix spectask board --project prj_01xxx {flags}") == names
    text = board("helix spectask board --project prj_01xxx")
    assert " backlog (2)" in text
    assert board.filled("spt_01xxx | status: backlog | priority: medium") in text
    assert board("helix spectask board -p prj_01xxx --status done --json") == "[]\n"
    listed = board("helix spectask board -p prj_01xxx --json")
    assert listed.startswith('[\n  {\n    "id"')
    assert (
        listed
        == board("helix st tasks -p prj_01xxx --json")
        == board("helix st ls-tasks -p prj_01xxx --json")
    )
    assert '"sandbox_state": "absent"' in listed

    got = board("helix spectask get spt_01xxx")
    assert got.startswith("both\nID: ")
    assert all(f"\n{field}: " in got for field in ("Project", "Column", "Status", "Priority"))
    assert got == board("helix st show spt_01xxx") == board("helix st inspect spt_01xxx")
    assert not missing(TASK_KEYS, board.card())
    assert board.card().get("sandbox_state") is None
    progress = board.json("helix spectask progress spt_01xxx")
    assert not missing("task_id status created_at updated_at specification implementation", progress)
    assert progress["specification"]["status"] == progress["implementation"]["status"] == "pending"


def test_creating_cards(board):
    board.seed()
    files = {"brief.md": b"Write the brief up\n", "failing-run.log": b"FAIL\r\n", "screenshot.png": PNG}
    for name, data in files.items():
        (board.site.repo / name).write_bytes(data)
    create = "helix spectask create --project prj_01xxx"

    card = board.created(f'{create} -n "Add dark mode" --prompt "Users want a dark theme across the app"')
    assert (card["name"], card["status"]) == ("Add dark mode", "backlog")
    assert card["original_prompt"] == "Users want a dark theme across the app"

    card = board.created(f"{create} --prompt-file ./brief.md --priority high --auto-start")
    assert (card["name"], card["priority"]) == ("Write the brief up", "high")
    assert card["assignee_id"] == card["created_by"]
    board.until("spec_review", card["id"])

    attach = "--attach ./failing-run.log --attach ./screenshot.png"
    card = board.created(f'{create} --prompt "Fix the flaky login test" {attach}')
    log, picture = board.json(f"helix spectask attachments {card['id']} --json")
    assert not missing(ATTACHMENT_KEYS, log)
    assert (log["mime_type"], picture["mime_type"]) == ("text/plain", "image/png")
    assert board.site.home.attachment(picture["id"]).read_bytes() == PNG
    board(f"helix spectask attachments {card['id']} --delete {picture['id']}")
    board.says(
        f"helix spectask attachments {card['id']}", f"{log['id']}  failing-run.log 6 bytes  text/plain"
    )
    board.says(f"helix spectask attach {card['id']} brief.md", f"📎 Uploaded 1 attachment(s) to {card['id']}")

    card = board.created(f'{create} --prompt "Bump the linter" --just-do-it')
    board(f"helix spectask start {card['id']}")
    assert board.until("implementation_review", card["id"])["requirements_spec"] == ""

    flags = f"--agent {card['helix_app_id']} --type bug --runtime headless-ubuntu -q"
    card = board.card(board(f"{create} --prompt {'x' * 61} {flags}").strip())
    assert (card["name"], card["type"]) == ("x" * 57 + "...", "bug")
    assert "headless-ubuntu" in board.refusal(f"{create} --prompt x --runtime ubuntu-desktop")

    started = board('helix spectask start --project prj_01xxx --prompt "In one step" -q').strip()
    assert board.until("spec_review", started)["name"] == "In one step"
    assert board("helix spectask start -p prj_01xxx --prompt Waited --wait -q").startswith("ses_")
    assert "needs a prompt" in board.refusal("helix spectask start --project prj_01xxx")

    body = '{"project_id":"prj_01xxx","name":"Add dark mode","prompt":"…","priority":"high"}'
    card = board.card(board.json(f"helix api -X POST /spec-tasks/from-prompt --input '{body}'")["id"])
    assert (card["name"], card["description"], card["priority"]) == ("Add dark mode", "…", "high")


def test_editing_moving_and_labelling(board):
    board.seed("edited", agents=[{"name": "other", "runtime": "command", "command": ["true"]}])
    board.names["app_01yyy"] = board.json("helix spectask list-agents -p prj_01xxx --json")[1]["id"]
    for flags, fields in {
        "--priority critical": {"priority": "critical"},
        '-n "Add dark mode (v2)" --description "…"': {"name": "Add dark mode (v2)", "description": "…"},
        "--assignee usr_01xxx": {"assignee_id": board.names["usr_01xxx"]},
        "--unassign": {"assignee_id": None},
        "--agent app_01yyy": {"helix_app_id": board.names["app_01yyy"]},
        "--keep-alive": {"keep_alive": True},
        "--keep-alive=false --just-do-it": {"keep_alive": False, "just_do_it_mode": True},
    }.items():
        said = "✅ Updated spt_01xxx — status: backlog, priority: critical"
        board.says(f"helix spectask update spt_01xxx {flags}", said)
        assert {key: board.card().get(key) for key in fields} == fields
    assert "organization member" in board.refusal("helix spectask update spt_01xxx --assignee usr_nobody")

    for target, said in {
        "done": "done (done column)",
        "backlog": "backlog (backlog column)",
        "implementation": "implementation (implementation column)",
        "planning": "spec_generation (planning column)",
        "Review": "spec_review (planning column)",
        "pull_request": "pull_request (pull_request column)",
        "spec_failed": "spec_failed (backlog column)",
    }.items():
        board.says(f"helix spectask move spt_01xxx {target}", f"✅ spt_01xxx → {said}")
        assert board.card()["status"] == said.split()[0]
    assert board.site.journal("Add dark mode (v2)") == []
    for field in ("status", "priority"):
        assert "HTTP 400" in board.refusal(f"helix api -X PUT /spec-tasks/spt_01xxx -f {field}=sideways")
    board("""helix api -X PUT /spec-tasks/spt_01xxx --input '{"status":"done"}'""")
    assert board.card()["status"] == "done"

    board.says("helix spectask label list prj_01xxx", "No labels in this project yet.")
    for _ in range(2):
        board.says("helix spectask label add spt_01xxx bug", "✅ spt_01xxx labels: bug")
    board.says("helix spectask labels list prj_01xxx", "bug")
    board.says("helix spectask label remove spt_01xxx bug", '✅ Removed label "bug" from spt_01xxx')
    assert board.card()["labels"] == []
    board("""helix api -X POST /spec-tasks/spt_01xxx/labels --input '{"label":"bug"}'""")
    assert board.card()["labels"] == ["bug"]


def test_the_gates(board):
    board.seed("gated")
    board("helix spectask start spt_01xxx")
    board.until("spec_review")
    assert "no implementation" in board.refusal("helix spectask approve spt_01xxx --implementation")
    assert "--comments" in board.refusal("helix spectask approve spt_01xxx --reject")
    feedback = '--comments "Reuse the existing auth middleware" --change "Drop the new session table"'
    board(f"helix spectask approve spt_01xxx --reject {feedback}")
    assert board.until("spec_review")["spec_revision_count"] == 1
    assert all(words in board.site.prompts("gated", "spec")[1] for words in re.findall('"(.+?)"', feedback))

    assert board("helix spectask approve spt_01xxx").startswith(
        board.filled("✅ Specs approved — spt_01xxx is")
    )
    board.until("implementation_review")
    board.says(
        "helix spectask approve spt_01xxx --implementation", "✅ Implementation approved for spt_01xxx"
    )
    done = board.until("done")
    assert done["merged_to_main"]
    assert done["id"] in board.site.landed()
    assert not missing(FINISHED_TASK_KEYS, done)

    board("helix spectask move spt_01xxx backlog")
    reset = board.card()
    assert (reset["requirements_spec"], reset["spec_revision_count"], reset["merged_to_main"]) == (
        "",
        0,
        False,
    )
    assert not {"branch_name", "spec_approved_by", "planning_session_id", "merged_at"} & set(reset)


def test_the_gates_through_the_api(board):
    board.seed("judged")
    approve_specs = """helix api -X POST /spec-tasks/spt_01xxx/approve-specs --input '{"approved":true}'"""
    assert "HTTP 400" in board.refusal(approve_specs)
    assert "HTTP 404" in board.refusal(approve_specs.replace("spt_01xxx", "spt_nope"))
    board("helix spectask start spt_01xxx")
    board.until("spec_review")
    board(approve_specs)
    board.until("implementation_review")
    board("helix api -X POST /spec-tasks/spt_01xxx/approve-implementation --input '{}'")
    assert board.until("done")["id"] in board.site.landed()


def test_cleaning_up(board):
    board.site.hold("tidied", "implement")
    board.seed(quick("tidied"))
    board("helix spectask start spt_01xxx --wait")
    assert board.json("helix spectask board -p prj_01xxx --json")[0]["sandbox_state"] != "absent"
    board.says("helix spectask archive spt_01xxx", "📦 Archived spt_01xxx")
    assert board.shown("helix spectask board -p prj_01xxx") == []
    assert "run" not in board.card()
    board.says("helix spectask archive spt_01xxx --undo", "✅ Restored spt_01xxx to the board")
    assert "tidied" in board("helix spectask delete spt_01xxx")
    assert board.shown("helix spectask board -p prj_01xxx") == ["tidied"]
    board("""helix api -X PATCH /spec-tasks/spt_01xxx/archive --input '{"archived":true}'""")
    assert board.card()["archived"]
    assert board("helix spectask delete spt_01xxx -f").endswith(board.filled(" Deleted spt_01xxx\n"))
    assert board.shown("helix spectask board -p prj_01xxx --include-archived") == []
    assert "no card" in board.refusal("helix spectask rm spt_01xxx")


@pytest.mark.outside
def test_the_recipe_that_moves_what_is_merged_to_done(with_jq):
    board = with_jq
    _, unmerged = board.seed(quick("merged"), "unmerged", approvals={"implementation": "auto"})
    board("helix spectask start spt_01xxx")
    board.until("done")
    board(f"helix spectask move {unmerged} pull_request")
    board.shell(r"""
        helix spectask board --project prj_01xxx --status pull_request --json \
          | jq -r '.[] | select(.merged_to_main) | .id' \
          | xargs -rn1 -I{} helix spectask move {} done
    """)
    # A merged card is done at once, so the recipe's whole effect is to leave the unmerged one alone.
    lines = board.shell(
        r"""helix spectask board --project prj_01xxx --json | jq -r '.[] | "\(.id) \(.status) \(.name)"'"""
    )
    assert lines == board.filled(f"spt_01xxx done merged\n{unmerged} pull_request unmerged\n")


@pytest.mark.outside
def test_the_recipe_that_triages_failed_cards(with_jq):
    board = with_jq
    board.site.script("bad spec", "spec", "exit 1")
    board.site.script("bad work", "implement", "exit 1")
    ids = board.seed("bad spec", quick("bad work"), "fine")
    for card, status in zip(ids, ("spec_failed", "implementation_failed"), strict=False):
        board(f"helix spectask start {card}")
        board.until(status, card)
    board.shell(r"""
        helix spectask board --project prj_01xxx --json \
          | jq -r '.[] | select(.status | endswith("_failed")) | .id' \
          | while read id; do
              helix spectask label add "$id" needs-triage
              helix spectask update "$id" --priority high
            done
    """)
    triaged = [(card["labels"], card["priority"]) for card in map(board.card, ids)]
    assert triaged == [(["needs-triage"], "high")] * 2 + [([], "medium")]


@pytest.mark.outside
def test_the_recipe_that_archives_what_has_long_been_done(with_jq):
    board = with_jq
    board.seed("finished", "open")
    board("helix spectask move spt_01xxx done")
    recipe = r"""
        cutoff=$(date -u -d '30 days ago' +%Y-%m-%dT%H:%M:%SZ)
        helix spectask board --project prj_01xxx --status done --json \
          | jq -r --arg c "$cutoff" '.[] | select(.updated_at < $c) | .id' \
          | xargs -rn1 helix spectask archive
    """
    board.shell(recipe)
    assert board.shown("helix spectask board -p prj_01xxx") == ["open", "finished"]
    # The cutoff that the recipe would compute 31 days from now.
    board.shell(recipe.replace("30 days ago", "tomorrow"))
    assert board.shown("helix spectask board -p prj_01xxx") == ["open"]
