"""Clients of a site's TCP port."""

import json
from contextlib import closing, contextmanager

import httpx

from orchestrator.api.paths import PREFIX
from tests.harness import Site


def url_of(site):
    ready = [line for line in site.service_log.read_text().splitlines() if '"event": "ready"' in line]
    return f"http://127.0.0.1:{json.loads(ready[-1])['port']}"


@contextmanager
def served(tmp_path_factory):
    """A site with its service up, for a whole module's tests."""
    with closing(Site(tmp_path_factory.mktemp("api").resolve())) as site:
        site.serve()
        yield site


class Rest(httpx.Client):
    """With a new key: the owner's, or that of a member."""

    def __init__(self, site, user=""):
        self.key = site.call("organizations.create_key", user=user)["key"]
        self.variables = {"HELIX_URL": url_of(site), "HELIX_API_KEY": self.key}
        headers = {"Authorization": f"Bearer {self.key}"}
        super().__init__(base_url=url_of(site) + PREFIX, headers=headers, timeout=60, trust_env=False)

    def ok(self, method, path, body=None, status=200, **options):
        response = self.request(method, path, json=body, **options)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def refusal(self, method, path, body=None, **options):
        """The status, and the first line of the message."""
        response = self.request(method, path, json=body, **options)
        assert response.headers["Content-Type"].startswith("text/plain"), response.text
        return response.status_code, response.text.splitlines()[0]

    def card(self, project, name, **more):
        task = {"project_id": project, "name": name, "prompt": f"Do {name}"} | more
        return self.ok("POST", "/spec-tasks/from-prompt", task, 201)

    def operate(self, name, organization="", folder=None, /, **arguments):
        request = {"arguments": arguments, "user": "tester", "organization": organization, "folder": folder}
        return self.post(f"/operations/{name}", json=request)


def events_in(lines):
    """The events of a server-sent stream, each checked against its `id` line."""
    for line in lines:
        if line.startswith("id: "):
            position = int(line.removeprefix("id: "))
        elif line.startswith("data: "):
            event = json.loads(line.removeprefix("data: "))
            assert event["position"] == position
            yield event
