import re
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from events.config import Runtime
from events.errors import HelixError
from orchestrator.project_file.json_schema import json_schema
from orchestrator.project_file.reading import read_project_file
from orchestrator.project_file.template import starter_file

ROOT = Path(__file__).parents[3]
SCHEMA = json_schema()


def fits(text):
    return jsonschema_rs.is_valid(SCHEMA, yaml.safe_load(text))


def with_spec(keys):
    return f"metadata: {{name: 2024}}\nspec: {{{keys}}}"


def test_it_is_a_schema_that_describes_every_key():
    assert jsonschema_rs.meta.is_valid(SCHEMA)
    sections = [SCHEMA, *SCHEMA["$defs"].values()]
    keys = [item for section in sections for item in section.get("properties", {}).items()]
    assert [name for name, key in keys if not key.get("description")] == []


def test_it_accepts_the_original_boards_example_and_those_in_the_docs():
    pages = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    examples = [text for text in re.findall(r"(?s)```yaml\n(.*?)```", pages) if re.search("(?m)^spec:", text)]
    assert examples
    for text in (*examples, (ROOT / "tests/end_to_end/board_example.yaml").read_text()):
        assert fits(text), text


@pytest.mark.parametrize("overnight", [False, True])
@pytest.mark.parametrize("runtime", Runtime)
def test_it_accepts_what_init_writes(tmp_path, runtime, overnight):
    assert fits(
        starter_file(tmp_path, name="a", branch="main", url=".", runtime=runtime, overnight=overnight)
    )


@pytest.mark.parametrize(
    "keys",
    [
        "verify: false",
        "verify: [make, make test]",
        "description: , kanban: , tasks: , auto_start_backlog_tasks: ",
        "technologies: 'Go, React'",
        "auto_start_backlog_tasks: 'Yes'",
        "kanban: {wip_limits: {planning: '5', review: 0}}",
        "budget: {card_usd: '2.5', daily_usd: 50}",
        "approvals: {spec: Auto}",
        "repositories: {url: .}",
        "agent: {runtime: command, command: python3 agent.py, tools: {browser: true}}",
        "tasks: [{title: 1.10, priority: HIGH}, {title: b, depends_on: 1.10, labels: [no, 7]}]",
    ],
)
def test_it_accepts_what_the_reader_accepts(tmp_path, keys):
    read_project_file(with_spec(keys), source="file", folder=tmp_path)
    assert fits(with_spec(keys))


@pytest.mark.parametrize(
    "keys",
    [
        "aprovals: {spec: auto}",
        "written: {}",
        "kanban: {wip_limits: {planing: 1}}",
        "kanban: {wip_limits: {planning: -1}}",
        "kanban: {wip_limits: {planning: many}}",
        "auto_start_backlog_tasks: maybe",
        "approvals: {spec: nobody}",
        "repository: {branch: main}",
        "tasks: [{title: a, priorty: high}]",
        "tasks: [{description: untitled}]",
    ],
)
def test_it_flags_what_the_reader_refuses(tmp_path, keys):
    with pytest.raises(HelixError):
        read_project_file(with_spec(keys), source="file", folder=tmp_path)
    assert not fits(with_spec(keys))
