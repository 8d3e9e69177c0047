"""Schemathesis on the OpenAPI document. HELIX_TEST_EXAMPLES makes the run longer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rest import Rest, url_of

EXAMPLES = int(os.environ.get("HELIX_TEST_EXAMPLES", "10"))
CONFIGURATION = """
[dictionaries]
projects = {{ values = ["{project}"] }}
samples = {{ values = ["word-frequency-cli"] }}

[phases.coverage]
unexpected-methods = []

[parameters]
"query.follow" = false
"path.task_id" = "{card}"
"path.project_id" = "{project}"
"path.repository_id" = "{repository}"
"path.attachment_id" = "{attachment}"
"query.project_id" = {{ dictionary = "projects", probability = 0.9 }}
"body.project_id" = {{ dictionary = "projects", probability = 0.9 }}
"body.sample_project_id" = {{ dictionary = "samples", probability = 0.3 }}

[[operations]]
include-name = "DELETE /api/v1/spec-tasks/{{task_id}}"
parameters = {{ "path.task_id" = "{deleted}" }}

[[operations]]
include-name = "PATCH /api/v1/spec-tasks/{{task_id}}/archive"
parameters = {{ "path.task_id" = "{archived}" }}
"""


@pytest.mark.outside
@pytest.mark.timeout(0)
def test_no_request_makes_a_server_error(site):
    project = site.apply(*"abc", approvals={}, auto_start_backlog_tasks=False)["project_id"]
    site.serve()
    card, deleted, archived = (each["id"] for each in site.cards().values())
    with Rest(site) as rest:
        repository = rest.ok("POST", "/git/repositories", {"name": "spare", "project_id": project}, 201)
        files = {"files": ("a.txt", b"text")}
        (attachment,) = rest.ok("POST", f"/spec-tasks/{card}/attachments", status=201, files=files)
    site.act("start", "a")
    site.until("a", "spec_review")
    (site.folder / "schemathesis.toml").write_text(
        CONFIGURATION.format(
            card=card,
            deleted=deleted,
            archived=archived,
            project=project,
            repository=repository["id"],
            attachment=attachment["id"],
        )
    )
    before = len(site.events())
    options = f"--checks not_a_server_error --seed 1 --max-examples {EXAMPLES} --phases coverage,fuzzing"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url_of(site)}/api/v1/openapi.json"]
    done = subprocess.run(
        [*command, *options.split(), "--header", f"Authorization: Bearer {rest.key}"],
        cwd=site.folder,
        env=site.environment,
        capture_output=True,
        text=True,
        timeout=120 + 5 * EXAMPLES,
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    reached = {event["type"] for event in site.events()[before:]}
    assert reached >= {
        "CardCreated",
        "LabelAdded",
        "NoteAdded",
        "CardArchived",
        "CardDeleted",
    }
    site.helix("replay", "--check")
