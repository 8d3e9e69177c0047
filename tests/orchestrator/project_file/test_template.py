import re

import pytest

from events.config import Approvals, Gate, RepositoryConfig, Runtime
from orchestrator.project_file.reading import read_project_file
from orchestrator.project_file.template import starter_file
from orchestrator.stacks import find_stacks, install_script


def starter(folder, name="shop", branch="main", runtime=Runtime.CLAUDE):
    return starter_file(folder, name=name, branch=branch, url=".", runtime=runtime)


def read(text, folder):
    return read_project_file(text, source="helix.yaml", folder=folder)


@pytest.mark.parametrize("runtime", Runtime)
def test_a_first_project_has_human_gates_and_starts_by_itself(tmp_path, runtime):
    project = read(starter(tmp_path, runtime=runtime), tmp_path)
    assert (project.tasks, project.notices) == ((), ())
    assert project.config.agents[0].runtime is runtime
    assert project.config.approvals == Approvals(Gate.HUMAN, Gate.HUMAN)
    assert project.config.auto_start
    assert project.config.verify is None


@pytest.mark.parametrize(
    "word",
    ["null", "1.10", "a: b #c", "'\"", "{url}", "*a", "- é🙂", "---", "!", "a\ufeffb", "long " * 60 + "x"],
)
def test_any_name_and_branch_read_back(tmp_path, word):
    config = read(starter(tmp_path, name=word, branch=word), tmp_path).config
    assert config.name == word
    assert config.repositories == (RepositoryConfig(str(tmp_path), word),)


@pytest.mark.parametrize("folder", ["web", "it's: #1", "two\nlines"])
def test_each_stack_is_installed_and_checked(tmp_path, folder):
    (tmp_path / "Cargo.toml").touch()
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "go.mod").touch()
    config = read(starter(tmp_path), tmp_path).config
    assert config.startup.install == install_script(find_stacks(tmp_path))
    assert config.verify.startswith("cargo check --workspace\n(cd ")
    assert config.verify.endswith(" && go test ./...)")


def test_the_examples_work_once_their_comment_marks_go(tmp_path):
    text = re.sub(r"^  # (?=\w+:| )", "  ", starter(tmp_path), flags=re.MULTILINE)
    project = read(text, tmp_path)
    assert [task.key for task in project.tasks] == ["changelog"]
    assert (project.config.startup.install, project.config.verify) == ("make install", "make test")
    assert project.config.budget.card_tokens == 5_000_000
