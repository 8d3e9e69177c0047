import subprocess
from graphlib import TopologicalSorter

import pytest

from orchestrator.samples.catalogue import samples

each_sample = pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.id)


def marked(sample):
    marks = [pytest.mark.outside] if "Node.js" in sample.technologies else []
    return pytest.param(sample, id=sample.id, marks=marks)


def run(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_there_is_a_sample_of_each_category():
    assert [(sample.id, sample.category, sample.difficulty) for sample in samples()] == [
        ("bookmarks-api", "api", "intermediate"),
        ("modern-todo-app", "web", "beginner"),
        ("word-frequency-cli", "cli", "beginner"),
    ]


@pytest.mark.parametrize("sample", [marked(sample) for sample in samples()])
def test_a_sample_passes_its_own_tests_and_git_ignores_what_they_write(sample, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for path, text in sample.files().items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")

    run(sample.verify, tmp_path)

    seen = run("git init --quiet && git ls-files --others --exclude-per-directory=.gitignore", tmp_path)
    assert set(seen.splitlines()) == set(sample.files())


@each_sample
def test_a_sample_has_a_readme_a_gitignore_and_one_bug_to_fix(sample):
    assert {"README.md", ".gitignore"} <= set(sample.files())
    assert [task.type for task in sample.tasks].count("bug") == 1


@each_sample
def test_dependencies_name_the_samples_own_keys_and_form_no_cycle(sample):
    needs = {task.key: task.depends_on for task in sample.tasks if task.key}

    assert len(needs) == len(sample.tasks)
    assert set(TopologicalSorter(needs).static_order()) == set(needs)
