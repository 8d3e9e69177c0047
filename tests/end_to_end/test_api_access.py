"""Keys, and the walls between organisations. Routes and operations are found by walking the code."""

import importlib
import inspect
import json
import pkgutil
import re
from itertools import product
from types import SimpleNamespace

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from orchestrator import operations
from orchestrator.api.app import keyed_app
from orchestrator.api.paths import PREFIX
from orchestrator.operations import registry
from tests.harness import quick
from tests.rest import Rest, events_in, served, url_of

SECRET = "classified"
"""In every name and text of the organisation that the member is not in."""


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with served(tmp_path_factory) as site:
        site.helix("org", "create", "ours")
        site.helix("org", "add-member", "member", "-o", "ours")
        yield site


@pytest.fixture
def member(live):
    with Rest(live, "member") as rest:
        yield rest


@pytest.fixture(scope="module")
def theirs(live):
    """Another organisation, with one of everything."""
    organization = live.helix("org", "create", f"{SECRET}-org").strip()
    user = live.helix("org", "add-member", f"{SECRET}-user", "-o", organization).strip()
    name = f"{SECRET}-project"
    path = live.project_file(quick(f"{SECRET}-card", labels=[SECRET]), name=name, approvals={})
    live.helix("apply", "-f", path, "-o", organization)
    card = live.until(f"{SECRET}-card", "implementation_review", project=name)
    with Rest(live) as owner:
        files = {"files": (f"{SECRET}.txt", b"x")}
        (attachment,) = owner.ok("POST", f"/spec-tasks/{card['id']}/attachments", status=201, files=files)
        hosted = owner.ok("POST", "/git/repositories", {"name": "r", "organization_id": organization}, 201)
    return SimpleNamespace(
        organization=organization,
        user=user,
        project=card["project_id"],
        card=card["id"],
        number=str(card["task_number"]),
        run=live.call("transcripts.runs", card=card["id"])["runs"][0]["id"],
        attachment=attachment["id"],
        repository=hosted["id"],
    )


@pytest.fixture(scope="module")
def ours(live):
    with Rest(live, "member") as rest:
        project = rest.ok("PUT", "/projects/apply", {"name": "ours", "spec": {"description": "Ours"}})
        return rest.card(project["project_id"], "our card")


def routes():
    return [
        (method, route.path)
        for route in iter_route_contexts(keyed_app(None).routes)
        for method in route.methods
    ]


def every_operation():
    for module in pkgutil.iter_modules(operations.__path__):
        importlib.import_module(f"{operations.__name__}.{module.name}")
    return registry._OPERATIONS


@pytest.fixture
def untold(live, theirs):
    """Checks that a reply has nothing of theirs but what was sent, and at the end that nothing changed."""

    def state():
        about = [event for event in live.events() if theirs.organization in json.dumps(event)]
        return about, live.events(project=theirs.project), live.home.attachment(theirs.attachment).exists()

    def check(response):
        request = response.request
        sent = str(request.url) + request.read().decode()
        assert response.status_code < 500, (sent, response.text)
        for secret in (SECRET, str(live.repo), *(value for value in vars(theirs).values() if len(value) > 9)):
            assert secret in sent or secret not in response.text, (sent, response.text)
        return response

    before = state()
    yield check
    assert state() == before


def test_no_route_with_data_answers_without_a_key(live, member):
    live.call("organizations.revoke_key", key=member.key)
    keys = ["Bearer", "Bearer hl-wrong", f"Bearer {member.key}"]
    with httpx.Client(base_url=url_of(live), trust_env=False) as client:
        answering = {
            path
            for (method, path), headers in product(routes(), [{}, *({"Authorization": key} for key in keys)])
            if client.request(method, re.sub(r"{.*?}", "1", path), headers=headers).status_code != 401
        }
    assert answering == {"/healthz", "/", "/static/{name:path}", f"{PREFIX}/web/sign-in"}
    assert len(routes()) > 30


def test_no_route_reaches_another_organisation(member, theirs, ours, untold):
    body = {"prompt": "x", "name": "x", "label": "x", "text": "x", "approved": True, "archived": True}
    body |= {"spec": {"description": "x"}, "sample_project_id": "modern-todo-app"}
    named = {"project_id": theirs.project, "organization_id": theirs.organization}
    open_to_all = {
        "/organizations",
        "/sample-projects/simple",
        "/openapi.json",
        "/web/links",
        "/web/sign-out",
    }
    for (method, route), card in product(routes(), (theirs.card, theirs.number, theirs.card[:-3])):
        if not route.startswith(PREFIX) or route.endswith(("/uploads", "/operations/{name}", "/sign-in")):
            continue
        path = route.removeprefix(PREFIX).replace(":path", "")
        path = path.format(
            task_id=card,
            label=SECRET,
            attachment_id=theirs.attachment,
            repository_id=theirs.repository,
            action="attach",
            **named,
        )
        content = {"files": {"files": ("a.txt", b"x")}} if "attachments" in path else {"json": body | named}
        response = untold(member.request(method, path, params=named | {"follow": False}, **content))
        assert response.status_code == (200 if path in open_to_all else 404), (method, path, response.text)


def test_ones_own_things_lead_to_nothing_of_theirs(member, theirs, ours, untold):
    card, project = f"/spec-tasks/{ours['id']}", ours["project_id"]
    new = {"project_id": project, "prompt": "x"}
    for method, path, body in (
        ("PUT", card, {"depends_on": [theirs.number]}),
        ("PUT", card, {"assignee_id": theirs.user}),
        ("POST", "/spec-tasks/from-prompt", new | {"depends_on": [theirs.number]}),
        ("DELETE", f"{card}/attachments/{theirs.attachment}", None),
        ("PUT", f"/projects/{project}/repositories/{theirs.repository}/attach", None),
        ("GET", "/projects/clasified-project", None),
        ("GET", "/projects?organization_id=clasified-org", None),
    ):
        assert untold(member.request(method, path, json=body)).status_code in (400, 404)
    member.card(project, "a second card")
    assert "more than one card" in untold(member.get("/spec-tasks/spt_0")).text
    assert "ours" in untold(member.get("/projects")).text
    assert project in {
        e["project_id"] for e in events_in(untold(member.get("/events?follow=0")).iter_lines())
    }


def test_no_operation_reaches_another_organisation(live, member, theirs, ours, untold):
    given = {
        "run": theirs.run,
        "attachment": theirs.attachment,
        "repository": theirs.repository,
        "action": "attach",
        "draft": {"title": "x"},
        "changes": {"name": "x"},
        "target": "done",
        "files": [{"token": "0" * 32, "filename": "a.txt"}],
        "paused": True,
        "approved": True,
        "revision": "x",
        "column": "done",
        "path": "README.md",
        "sample": "modern-todo-app",
        "text": "kind: Project\nmetadata: {name: another}\nspec: {description: x}\n",
    }
    given |= {moment: {"position": 1} for moment in ("at", "start", "since")}
    given |= dict.fromkeys(("label", "name", "source", "folder", "title"), "x")
    for name, function in every_operation().items():
        if function not in registry._SHARED:
            assert member.operate(name).status_code == 403, name
            continue
        _, *parameters = inspect.signature(function).parameters.values()
        for project, organization in product((theirs.project, None), ("", theirs.organization)):
            aimed = {"card": theirs.number, "cards": [theirs.number], "project": project}
            arguments = {
                each.name: (given | aimed)[each.name] or ""
                for each in parameters
                if each.default is each.empty or (project and each.name in aimed)
            }
            response = untold(member.operate(name, organization, str(live.repo), **arguments))
            assert "request is not valid" not in response.text, (name, response.text)
            if any(map(arguments.get, aimed)):
                assert response.status_code in (400, 404), (name, response.text)


def test_a_member_sets_no_command_and_names_no_path(live, member):
    for spec in (
        {"verify": "true"},
        {"startup": {"install": "true"}},
        {"agent": {"runtime": "command", "command": ["true"]}},
        {"repository": {"url": str(live.repo)}},
    ):
        assert member.refusal("PUT", "/projects/apply", {"name": "mine", "spec": spec})[0] == 403
    reading = {"tasks": [{"title": "x", "prompt_file": str(live.repo / "README.md")}]}
    assert member.refusal("PUT", "/projects/apply", {"name": "mine", "spec": reading})[0] == 400


def test_a_member_is_assigned_approves_and_is_removed(live):
    live.helix("apply", "-f", live.project_file("work", name="shop", approvals={}), HELIX_ORG="team")
    user = live.helix("org", "add-member", "reviewer", HELIX_ORG="team").strip()
    card = live.until("work", "spec_review", project="shop")["id"]
    with Rest(live, "reviewer") as rest:
        assert (
            rest.refusal("PUT", "/projects/apply", {"name": "shop", "spec": {"description": "Bare"}})[0]
            == 403
        )
        live.helix("spectask", "update", card, "--assignee", user, **rest.variables)
        live.helix("spectask", "approve", card, **rest.variables)
        assert [p["name"] for p in json.loads(live.helix("project", "list", "--json", **rest.variables))] == [
            "shop"
        ]
        found = rest.ok("GET", f"/spec-tasks/{card}")
        assert found["assignee_id"] == found["spec_approved_by"] == user
        assert live.events(card=card, types=["SpecApproved"])[0]["actor"] == "user:reviewer"
        live.helix("org", "remove-member", user, "-o", "team")
        assert rest.refusal("GET", f"/spec-tasks/{card}")[0] == 404


def test_a_key_is_printed_alone_stored_hashed_and_revoked(live):
    key = live.helix("key", "create", "--name", "script").removesuffix("\n")
    assert re.fullmatch(r"hl-[\w-]{43}", key)
    variables = {"HELIX_URL": url_of(live), "HELIX_API_KEY": key}
    listed = live.helix("key", "list", "--json", **variables)
    stored = [path.read_bytes() for path in (live.service_log, *live.home.root.iterdir()) if path.is_file()]
    assert not any(key.encode() in data for data in (listed.encode(), *stored))

    live.helix("key", "revoke", json.loads(listed)[-1]["id"])
    refused = live.run("project", "list", **variables)
    assert refused.returncode == 1
    assert "unknown or revoked" in refused.stderr


def test_one_person_sets_up_nothing(site):
    site.apply("work")
    site.call("editing.update", card="1", changes={"assignee": "me"})
    (organization,) = site.json("org", "list", "--json")
    assert site.card("work")["organization_id"] == organization["id"]
    assert [member["name"] for member in organization["members"]] == ["tester"]
    assert site.call("organizations.keys") == []
