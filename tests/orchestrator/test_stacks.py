import json
import os
import subprocess

import pytest

from orchestrator.stacks import find_stacks, install_script, usual_check

TESTED = json.dumps({"scripts": {"test": "node --test"}})
HOOK = "pre-commit:\n  jobs:\n    - run: make lint\n"


def usual_install(folder):
    return install_script(find_stacks(folder))


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def found(folder):
    return [(stack.name, str(stack.folder)) for stack in find_stacks(folder)]


def run(script, folder, **tools):
    """Runs the script with the named tools replaced by shell text, since few machines have them all."""
    lay_out(folder / ".bin", {name: f"#!/bin/sh\n{body}\n" for name, body in tools.items()})
    for name in tools:
        (folder / ".bin" / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{folder / '.bin'}:{os.environ['PATH']}"}
    return subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)


def test_no_stack_means_no_commands(tmp_path):
    lay_out(tmp_path, {"README.md": "", "tool.py": ""})
    assert (find_stacks(tmp_path), usual_install(tmp_path), usual_check(tmp_path)) == ([], "", "")


@pytest.mark.parametrize(
    ("files", "install", "check"),
    [
        ({"Cargo.toml": ""}, "cargo fetch", "cargo check --workspace"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"package.json": TESTED}, "npm install --no-package-lock", "CI=true npm test"),
        ({"package.json": TESTED, "package-lock.json": ""}, "npm ci", "CI=true npm test"),
        ({"package.json": TESTED, "pnpm-lock.yaml": ""}, "pnpm install", "CI=true pnpm test"),
        ({"package.json": TESTED, "bun.lock": ""}, "bun install", "CI=true bun run test"),
        ({"package.json": '{"packageManager": "yarn@4.1.0"}'}, "yarn install", ""),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}', "yarn.lock": ""}, "yarn", ""),
        ({"package.json": "{broken"}, "npm install", ""),
        ({"requirements.txt": ""}, "pip install -q -r requirements.txt", ""),
        ({"tests/test_a.py": ""}, "pip install -q pytest", ".venv/bin/python -m pytest"),
        (
            {"pyproject.toml": "[project]\ndependencies = ['click>=8']", "a_test.py": ""},
            "pip install -q 'click>=8' pytest",
            ".venv/bin/python -m pytest",
        ),
        (
            {"pyproject.toml": "build-system.requires = []\nproject.optional-dependencies.dev = ['a']"},
            "pip install -q -e '.[dev]'",
            "",
        ),
        (
            {"pyproject.toml": "", "uv.lock": "", "test_a.py": ""},
            "uv sync",
            "uv run --with=pytest python -m pytest",
        ),
        (
            {"pyproject.toml": "[tool.poetry]", "test_a.py": ""},
            "poetry install",
            ".venv/bin/python -m pytest",
        ),
    ],
)
def test_each_stack_has_its_usual_commands(tmp_path, files, install, check):
    [stack] = find_stacks(lay_out(tmp_path, files))
    assert install in stack.install
    assert stack.check == check
    assert bool(usual_check(tmp_path)) == bool(check)


def test_packages_are_found_two_levels_down_but_not_among_other_peoples_code(tmp_path):
    skipped = ["a/b/c", "node_modules/a", "examples/a", "tests/a", ".cache", "submodule"]
    lay_out(tmp_path, {f"{folder}/go.mod": "" for folder in ["api", "tools/lint", *skipped]})
    lay_out(tmp_path, {"submodule/.git": "", "venv/lib/test_a.py": ""})
    (tmp_path / "loop").symlink_to(".")
    assert found(tmp_path) == [("go", "api"), ("go", "tools/lint")]


@pytest.mark.parametrize(
    ("name", "files", "manifest"),
    [
        ("cargo", {"Cargo.toml": "[workspace]\nexclude = ['apart']"}, "Cargo.toml"),
        ("npm", {"package.json": '{"workspaces": ["./libs/*"], "scripts": {"test": "a"}}'}, "package.json"),
        ("uv", {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']"}, "pyproject.toml"),
    ],
)
def test_a_workspace_covers_its_members_and_no_others(tmp_path, name, files, manifest):
    lay_out(tmp_path, files | {f"libs/a/{manifest}": "", f"apart/{manifest}": ""})
    assert [folder for _, folder in found(tmp_path)] == [".", "apart"]
    assert found(tmp_path)[0] == (name, ".")


def test_a_workspace_with_no_test_script_installs_once_and_checks_each_member(tmp_path):
    files = {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: ['libs/**']"}
    lay_out(tmp_path, files | {"libs/a/package.json": TESTED, "libs/b/package.json": "{}"})
    assert usual_install(tmp_path) == "pnpm install"
    assert (
        usual_check(tmp_path) == "[ -e ./node_modules ] || pnpm install\n(cd ./libs/a && CI=true pnpm test)"
    )


def test_an_inner_python_project_keeps_its_tests_to_itself(tmp_path):
    lay_out(tmp_path, {"api/requirements.txt": "", "api/tests/test_a.py": ""})
    assert found(tmp_path) == [("python", "api")]
    lay_out(tmp_path, {"tests/test_b.py": ""})
    assert find_stacks(tmp_path)[0].check == ".venv/bin/python -m pytest --ignore=api"


@pytest.mark.parametrize("name", ["lefthook.yml", ".lefthook.yaml", ".config/lefthook.yml"])
def test_lefthook_stands_in_for_the_other_checks(tmp_path, name):
    lay_out(tmp_path, {name: HOOK, "go.mod": ""})
    assert usual_check(tmp_path).startswith("lefthook run pre-commit --all-files")
    assert "go test" not in usual_check(tmp_path)
    assert usual_install(tmp_path) == "go mod download"


def test_lefthook_with_no_pre_commit_hook_is_no_check(tmp_path):
    lay_out(tmp_path, {"lefthook.yml": "# pre-commit:\ncommit-msg: {}\n", "go.mod": ""})
    assert usual_check(tmp_path) == "go test ./..."


def test_the_check_installs_only_what_is_missing(tmp_path):
    check = usual_check(lay_out(tmp_path, {"-my app/package.json": TESTED, "-my app/package-lock.json": ""}))
    npm = 'echo "$1"; mkdir -p node_modules'
    assert run(check, tmp_path, npm=npm).stdout.split() == ["ci", "test"]
    assert run(check, tmp_path, npm=npm).stdout.split() == ["test"]


@pytest.mark.parametrize("script", [usual_install, usual_check])
def test_an_early_failure_is_not_hidden_by_a_later_success(tmp_path, script):
    lay_out(tmp_path, {"test_a.py": "", "api/go.mod": ""})
    result = run(script(tmp_path), tmp_path, python3="exit 3", go="echo reached")
    assert (result.returncode, result.stdout) == (3, "")
