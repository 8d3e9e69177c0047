import json
import os
import random
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from events.config import Approvals, Gate, Runtime
from events.errors import HelixError
from orchestrator.demo import agent
from orchestrator.demo.scenario import APP_NAME, REJECTED_TITLE, REJECTION_COMMENTS, create_demo
from orchestrator.project_file.reading import read_project_file

CARDS = agent.read_cards()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(agent, "PAUSE_SECONDS", 0)


def demo(folder, runtime=Runtime.COMMAND):
    path = create_demo(folder, runtime)
    return read_project_file(path.read_text(), source=path.name, folder=folder)


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder / APP_NAME, text=True).strip()


def run_agent(project, folder, stage, title):
    variables = {"HELIX_STAGE": stage, "HELIX_CARD_NAME": title, "HELIX_SPEC_DIR": str(folder / "spec")}
    return subprocess.run(
        project.config.agents[0].command,
        cwd=folder / APP_NAME,
        env=os.environ | variables,
        input="",
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("runtime", [runtime for runtime in Runtime if runtime is not Runtime.ACP])
def test_the_demo_is_a_clean_repository_and_a_project_that_reads_without_notices(tmp_path, runtime):
    project = demo(tmp_path, runtime)
    assert project.notices == ()
    assert project.config.agents[0].runtime is runtime
    assert project.config.repositories[0].url == str(tmp_path / APP_NAME)
    assert project.config.approvals == Approvals(Gate.HUMAN, Gate.AUTO)
    assert [task.key for task in project.tasks if task.just_do_it] == ["version"]
    assert REJECTED_TITLE in [task.title for task in project.tasks]
    assert git(tmp_path, "status", "--short", "--branch") == "## main"
    assert git(tmp_path, "rev-list", "--count", "main") == "1"


def test_an_earlier_demo_is_not_overwritten(tmp_path):
    (tmp_path / "project.yaml").write_text("mine")
    with pytest.raises(HelixError, match="already exists"):
        create_demo(tmp_path, Runtime.COMMAND)
    assert (tmp_path / "project.yaml").read_text() == "mine"


def test_no_two_cards_touch_the_same_file(tmp_path):
    folders = [agent.MATERIAL / "app", *(agent.MATERIAL / "solutions" / key for key in CARDS)]
    files = [path for folder in folders for path in agent.copy_material(folder, tmp_path)]
    assert len(files) == len(set(files))


@pytest.mark.parametrize("key", CARDS)
def test_a_card_needs_nothing_but_its_dependencies(tmp_path, key):
    agent.copy_material(agent.MATERIAL / "app", tmp_path)
    for dependency in CARDS[key]["task"].get("depends_on", []):
        agent.copy_material(agent.MATERIAL / "solutions" / dependency, tmp_path)
    agent.implement(key, CARDS[key], 2, tmp_path, tmp_path / "result.json")
    assert (tmp_path / f"tests/test_{key}.py").is_file()
    assert json.loads((tmp_path / "result.json").read_text()) == {"commit_message": CARDS[key]["commit"]}


def test_the_app_stays_green_as_the_cards_land_in_a_shuffled_order(tmp_path):
    project = demo(tmp_path)
    chance = random.Random(7)
    order = TopologicalSorter({task.key: task.depends_on for task in project.tasks})
    order.prepare()
    ready = []
    while order.is_active():
        ready += order.get_ready()
        key = ready.pop(chance.randrange(len(ready)))
        agent.copy_material(agent.MATERIAL / "solutions" / key, tmp_path / APP_NAME)
        verify = subprocess.run(
            ["sh", "-ec", project.config.verify], cwd=tmp_path / APP_NAME, capture_output=True, text=True
        )
        assert verify.returncode == 0, verify.stderr
        order.done(key)
    usage = subprocess.check_output([sys.executable, "-m", "spend", "-h"], cwd=tmp_path / APP_NAME, text=True)
    assert all(key in usage for key in CARDS)


def test_one_card_fails_its_tests_once_and_is_then_put_right(tmp_path, capsys):
    agent.copy_material(agent.MATERIAL / "app", tmp_path)
    result = tmp_path / "result.json"
    with pytest.raises(SystemExit, match="The tests fail"):
        agent.implement("remove", CARDS["remove"], 1, tmp_path, result)
    assert "FAIL: test_the_others_keep_their_ids" in capsys.readouterr().out
    assert not result.exists()
    agent.implement("remove", CARDS["remove"], 2, tmp_path, result)
    assert result.exists()


def test_the_rejected_spec_improves_once_the_comments_reach_the_prompt(tmp_path):
    agent.write_spec("export", CARDS["export"], "Write a spec.", tmp_path)
    assert "csv.writer" not in (tmp_path / "design.md").read_text()
    agent.write_spec("export", CARDS["export"], f"The review said:\n\n> {REJECTION_COMMENTS}\n", tmp_path)
    assert "csv.writer" in (tmp_path / "design.md").read_text()


def test_as_a_program_the_agent_says_that_it_is_scripted_and_writes_three_files(tmp_path):
    run = run_agent(demo(tmp_path), tmp_path, "spec", REJECTED_TITLE)
    assert run.returncode == 0
    assert "scripted: no model is called" in run.stdout
    assert sorted(os.listdir(tmp_path / "spec")) == ["design.md", "requirements.md", "tasks.md"]
    assert git(tmp_path, "status", "--short") == ""


def test_a_card_outside_the_script_fails_with_the_reason(tmp_path):
    run = run_agent(demo(tmp_path), tmp_path, "spec", "Add dark mode")
    assert run.returncode == 1
    assert "The script has no spec for 'Add dark mode'" in run.stderr
