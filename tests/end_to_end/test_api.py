"""The REST routes, on the TCP port."""

import socket
import subprocess

import pytest
import yaml

from orchestrator.api.guard import UPLOAD_BYTES
from orchestrator.api.paths import BODY_BYTES
from tests.harness import eventually
from tests.rest import Rest, events_in, served

TASK_KEYS = """id project_id user_id organization_id name description type priority status original_prompt
    requirements_spec technical_design implementation_plan spec_revision_count just_do_it_mode merged_to_main
    created_by created_at updated_at archived labels public_design_docs keep_alive planning_options"""
PROJECT_KEYS = """id name description user_id organization_id technologies status default_repo_id
    default_branch github_repo_url default_helix_app_id guidelines startup_script
    startup_script_from_yaml auto_start_backlog_tasks next_task_number created_at updated_at metadata stats"""
STATS_KEYS = "total_tasks completed_tasks in_progress_tasks backlog_tasks planning_tasks pending_review_tasks"
ATTACHMENT_KEYS = "id spec_task_id project_id user_id filename mime_type size_bytes caption created_at"
REPOSITORY_KEYS = """id name description owner_id organization_id repo_type status clone_url default_branch
    is_external created_at updated_at"""


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with served(tmp_path_factory) as site:
        yield site


@pytest.fixture
def rest(live):
    with Rest(live) as rest:
        yield rest


@pytest.fixture
def project(live, request):
    return live.apply(name=request.node.originalname, auto_start_backlog_tasks=False, approvals={})[
        "project_id"
    ]


def lacking(keys, found):
    return set(keys.split()) - set(found)


def until(rest, path, status):
    return eventually(lambda: (card := rest.ok("GET", path))["status"] == status and card, every=0.05)


def test_a_card_goes_through_both_gates_and_lands(live, rest, project):
    card = rest.card(project, "gated", priority="high")
    path = f"/spec-tasks/{card['id']}"
    assert not lacking(TASK_KEYS, card)
    assert (card["status"], card["priority"], card["original_prompt"]) == ("backlog", "high", "Do gated")
    assert rest.refusal("POST", f"{path}/approve-specs", {"approved": True})[0] == 400

    rest.ok("POST", f"{path}/start-planning")
    assert until(rest, path, "spec_review")["requirements_spec"]
    assert rest.refusal("POST", f"{path}/approve-implementation", {})[0] == 400
    assert rest.ok("GET", f"{path}/why")["status"] == "spec_review"
    assert rest.ok("POST", f"{path}/comments", {"text": "Mind it"})["notes"][0]["text"] == "Mind it"
    rest.ok(
        "POST", f"{path}/approve-specs", {"approved": False, "comments": "Thin", "changes": ["Add a test"]}
    )
    assert until(rest, path, "spec_review")["spec_revision_count"] == 1
    assert all(text in live.prompts("gated", "spec")[1] for text in ("Thin", "Add a test"))

    rest.ok("POST", f"{path}/approve-specs", {"approved": True})
    until(rest, path, "implementation_review")
    progress = rest.ok("GET", f"{path}/progress")
    assert not lacking("task_id status created_at updated_at", progress)
    assert progress["specification"]["status"] == "completed"
    assert progress["implementation"]["status"] == "code_review"

    rest.ok("POST", f"{path}/approve-implementation", {})
    done = until(rest, path, "done")
    assert done["spec_approved_by"] == done["implementation_approved_by"] == card["user_id"]
    assert card["id"] in live.landed()
    assert rest.refusal("POST", f"{path}/attachments", files={"files": ("late.txt", b"x")})[0] == 409


def test_a_running_card_is_stopped(live, rest, project):
    live.hold("slow", "spec")
    path = f"/spec-tasks/{rest.card(project, 'slow', auto_start=True)['id']}"
    eventually(lambda: live.journal("slow"))
    assert "run" not in rest.ok("POST", f"{path}/stop")


def test_a_card_is_edited_archived_and_deleted(rest, project):
    first, card = rest.card(project, "first"), rest.card(project, "second")
    path = f"/spec-tasks/{card['id']}"
    changes = {"name": "Renamed", "priority": "low", "keep_alive": True, "assignee_id": card["user_id"]}
    edited = rest.ok("PUT", path, changes | {"depends_on": [first["id"]]})
    assert changes.items() <= edited.items()
    assert [other["id"] for other in edited["depends_on"]] == [first["id"]]

    edited = rest.ok("PUT", path, {"name": "", "priority": "", "assignee_id": "", "depends_on": []})
    assert (edited["name"], edited["priority"]) == ("Renamed", "low")
    assert not {"assignee_id", "depends_on"} & set(edited)

    assert rest.ok("POST", f"{path}/labels", {"label": "área/ui"})["labels"] == ["área/ui"]
    assert rest.ok("GET", f"/projects/{project}/labels") == ["área/ui"]
    assert rest.ok("DELETE", f"{path}/labels/área%2Fui")["labels"] == []
    assert rest.ok("PUT", path, {"status": "done"})["status"] == "done"
    assert rest.ok("PATCH", f"{path}/archive", {"archived": True})["archived"]
    rest.ok("DELETE", path, status=204)
    assert rest.refusal("GET", path)[0] == 404


def test_bad_input_is_refused_in_plain_text(rest, project):
    path, create = f"/spec-tasks/{rest.card(project, 'one')['id']}", "/spec-tasks/from-prompt"
    assert rest.refusal("GET", "/spec-tasks") == (400, "project_id is required")
    assert rest.refusal("POST", create, {"project_id": project}) == (400, "prompt is required")
    assert rest.refusal("POST", create, {"prompt": "x"}) == (400, "project_id is required")
    assert rest.refusal("POST", f"{path}/labels", {}) == (400, "label is required")
    outsider = {"assignee_id": "usr_nobody"}
    assert rest.refusal("PUT", path, outsider) == (400, "assignee must be an organization member")
    assert rest.refusal("PUT", path, {"status": "finished"})[0] == 400
    assert rest.refusal("PUT", path, {"priority": "urgent"})[0] == 400
    assert rest.refusal("POST", "/spec-tasks/spt_none/approve-specs", {"approved": True})[0] == 404
    assert rest.refusal("GET", "/nothing")[0] == 404
    for body in (b"{", b"\xff", b"[" * 100_000, b'{"name": "\\ud800"}'):
        assert rest.refusal("PUT", path, content=body, headers={"Content-Type": "application/json"})[0] == 400


def test_json_is_taken_as_curl_sends_it_by_default(rest, project):
    path = f"/spec-tasks/{rest.card(project, 'one')['id']}"
    for name, headers in (("form", {"Content-Type": "application/x-www-form-urlencoded"}), ("bare", {})):
        assert rest.ok("PUT", path, content=f'{{"name": "{name}"}}', headers=headers)["name"] == name


def test_cards_are_filtered_sorted_and_paged(rest, project):
    ids = {name: rest.card(project, name, labels=["x", name])["id"] for name in "abcde"}
    rest.ok("PATCH", f"/spec-tasks/{ids['e']}/archive", {"archived": True})
    rest.ok("PUT", f"/spec-tasks/{ids['d']}", {"status": "done"})
    rest.ok("PUT", f"/spec-tasks/{ids['b']}", {"depends_on": [ids["a"]]})

    def listed(**query):
        return rest.ok("GET", "/spec-tasks", params={"project_id": project} | query)

    def names(**query):
        return "".join(card["name"] for card in listed(**query))

    assert [names(limit=3, offset=offset) for offset in (0, 3, 6)] == ["abc", "d", ""]
    assert (names(sort="created"), names(sort="updated"), names(sort="last_message")) == (
        "dcba",
        *["bdca"] * 2,
    )
    assert (names(include_archived=True), names(archived_only=True)) == ("abcde", "e")
    assert (names(status="done"), names(labels="x,c"), names(labels="x", offset=1, limit=1)) == (
        "d",
        "c",
        "b",
    )
    assert listed(with_depends_on=True)[1]["depends_on"][0]["id"] == ids["a"]


def test_an_unchanged_list_is_not_sent_again(rest, project):
    path = f"/spec-tasks?project_id={project}"
    known = {"If-None-Match": rest.get(path).headers["ETag"]}
    assert rest.get(path, headers=known).status_code == 304
    rest.card(project, "new")
    assert rest.get(path, headers=known).status_code == 200


def test_attachments_come_all_or_not_at_all(live, rest, project):
    path = f"/spec-tasks/{rest.card(project, 'one')['id']}/attachments"
    good = ("files", ("docs/notes.md", b"# Notes\n"))
    for name, content in (("../up.txt", b"x"), ("..", b"x"), (".env", b"x"), ("a.svg", b"<svg><script/>")):
        assert rest.refusal("POST", path, files=[good, ("files", (name, content))])[0] == 400
    assert rest.ok("GET", path) == list(live.home.uploads.iterdir()) == []

    (held,) = rest.ok("POST", path, status=201, files=[good], data={"caption": "Read it"})
    assert not lacking(ATTACHMENT_KEYS, held)
    assert (held["filename"], held["mime_type"], held["size_bytes"]) == ("notes.md", "text/markdown", 8)
    assert rest.ok("GET", path) == [held]
    rest.ok("DELETE", f"{path}/{held['id']}", status=204)
    assert rest.refusal("DELETE", f"{path}/{held['id']}")[0] == 404


def test_projects_and_samples(rest):
    fork = {"sample_project_id": "modern-todo-app", "project_name": "Todo", "organization_id": "shop"}
    assert "modern-todo-app" in [sample["id"] for sample in rest.ok("GET", "/sample-projects/simple")]
    forked = rest.ok("POST", "/sample-projects/simple/fork", fork)
    assert not lacking("project_id tasks_created message github_repo_url", forked)
    found = rest.ok("GET", f"/projects/{forked['project_id']}")
    assert rest.ok("GET", f"/projects?organization_id={found['organization_id']}") == [found]
    assert not lacking(STATS_KEYS, found["stats"])
    assert found["stats"]["backlog_tasks"] == forked["tasks_created"] > 0
    assert not lacking("planning review implementation", found["metadata"]["board_settings"]["wip_limits"])
    assert not lacking(PROJECT_KEYS, found)


def test_a_card_lands_in_a_hosted_repository_which_a_second_apply_keeps(live, rest):
    spec = yaml.safe_load(live.project_file().read_text())["spec"]
    del spec["repository"]
    applied = rest.ok("PUT", "/projects/apply", {"name": "hosted", "spec": spec})
    project = applied["project_id"]
    path = f"/projects/{project}/repositories"
    assert applied["created"] and applied["agent_app_id"] and rest.ok("GET", path) == []

    wanted = {
        "name": "scratch",
        "owner_id": "usr_1",
        "is_external": False,
        "initial_files": {"a/b.md": "b\n"},
    }
    hosted = rest.ok("POST", "/git/repositories", wanted | {"project_id": project}, 201)
    spare = rest.ok("POST", "/git/repositories", {"name": "spare"}, 201)
    assert not lacking(REPOSITORY_KEYS, hosted)
    assert hosted["id"].startswith("code-scratch-")
    assert rest.refusal("PUT", f"{path}/{spare['id']}/primary") == (
        400,
        "repository not attached to this project",
    )
    for action, then in (("attach", [hosted, spare]), ("primary", [spare, hosted]), ("detach", [hosted])):
        assert rest.ok("PUT", f"{path}/{spare['id']}/{action}")["message"]
        assert rest.ok("GET", path) == then

    assert not rest.ok("PUT", "/projects/apply", {"name": "hosted", "spec": spec})["created"]
    assert rest.ok("GET", path) == [hosted]
    until(rest, f"/spec-tasks/{rest.card(project, 'report')['id']}", "done")
    files = live.git("--git-dir", hosted["clone_url"], "ls-tree", "-r", "--name-only", "main")
    assert files.split() == ["a/b.md", "report.txt"]


@pytest.mark.parametrize(
    "fault",
    [{"initial_files": {name: ""}} for name in ("../out", ".git/config", "a\0b", "")]
    + [{"default_branch": "--bare"}, {"project_id": "none"}],
)
def test_a_refused_repository_leaves_nothing(live, rest, fault):
    folder = live.home.hosted("any").parent
    before = set(folder.glob("*"))
    assert rest.refusal("POST", "/git/repositories", {"name": "bad"} | fault)[0] in (400, 404)
    assert set(folder.glob("*")) == before


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("spec-tasks/from-prompt", BODY_BYTES),
        ("operations/uploads", BODY_BYTES),
        ("spec-tasks/1/attachments", UPLOAD_BYTES),
    ],
)
def test_a_body_declared_too_large_is_refused_before_it_is_sent(rest, path, limit):
    head = f"POST /api/v1/{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {rest.key}\r\n"
    with socket.create_connection(("127.0.0.1", rest.base_url.port), 10) as connection:
        connection.sendall(f"{head}Content-Length: {limit + 1}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/spec-tasks/from-prompt", "/operations/cards.create"])
def test_a_chunked_body_is_cut_off_at_the_limit(rest, path):
    chunks = iter([b" " * (1 << 20)] * (8 * BODY_BYTES >> 20))
    assert rest.post(path, content=chunks, headers={"Content-Type": "application/json"}).status_code == 413
    assert next(chunks, None), "the service read it all"


def test_an_alias_bomb_is_refused(rest):
    levels = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    text = "\n".join(["kind: Project", "metadata: {name: bomb}", "spec:", "  a0: &a0 [x]", *levels])
    refused = rest.operate("applying.apply", text=text, source="bomb.yaml", folder="/")
    assert refused.status_code == 400
    assert "alias" in refused.json()["error"]


def test_the_stream_resumes_from_a_position(live, rest, project):
    for name in "abc":
        rest.card(project, name)

    def streamed(query="", **headers):
        response = rest.get(f"/events?project_id={project}&follow=false{query}", headers=headers)
        assert response.headers["Content-Type"].startswith("text/event-stream")
        return list(events_in(response.iter_lines()))

    events = streamed()
    assert events == live.events(project=project)
    assert streamed(f"&after={events[1]['position']}") == events[2:]
    assert streamed("&after=0", **{"Last-Event-ID": str(events[2]["position"])}) == events[3:]
    assert rest.refusal("GET", "/events?project_id=none")[0] == 404


def test_the_stream_follows_the_log_until_its_key_is_revoked(live, rest, project):
    with rest.stream("GET", f"/events?project_id={project}") as response:
        events = events_in(response.iter_lines())
        assert next(events)["type"] == "ProjectConfigured"
        card = rest.card(project, "live")
        assert next(events)["card_id"] == card["id"]
        live.call("organizations.revoke_key", key=rest.key)
        live.call("editing.add_label", card=card["id"], label="unseen")
        assert list(events) == []


def test_open_streams_end_cleanly_when_the_service_stops(site):
    site.serve()
    with Rest(site) as rest, rest.stream("GET", "/events") as response:
        events = events_in(response.iter_lines())
        assert next(events)["type"] == "KeyCreated"
        follower = subprocess.Popen(
            [site.service.args[0], "api", "/events"], env=site.environment, stdout=subprocess.PIPE
        )
        with follower:
            assert follower.stdout.readline() == b"id: 1\n"
            assert site.stop() == 0
            assert follower.wait(30) == 0
        # A stream that had to be cut off would raise here.
        assert list(events) == []
    assert '"level": "error"' not in site.service_log.read_text()
