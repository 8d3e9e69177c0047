"""Sets the demo's scene: a repository with the app in it, and a project file with its cards."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from events.config import Runtime
from events.errors import HelixError
from orchestrator.demo.agent import FOR_THE_WEB, MATERIAL, copy_material, read_cards

APP_NAME = "spend"

_CARDS = read_cards()
REJECTED_TITLE: str = _CARDS["export"]["task"]["title"]
REJECTION_COMMENTS: str = _CARDS["export"]["revision"]["comments"]

_GUIDELINES = (
    "Use only the standard library. README.md says how to add a command. Other cards are worked on at the"
    " same time, so add only spend/commands/<command>.py and tests/test_<command>.py, and change no other"
    " file. Run the tests with `python3 -m unittest`."
)
# The demo must not depend on the user's identity, signing key or global hooks.
_GIT_SETTINGS = {
    "user.name": "Helix demo",
    "user.email": "demo@helix.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": os.devnull,
}


def create_demo(folder: Path, runtime: Runtime, *, web: bool = False) -> Path:
    """Returns the project file's path."""
    repository, project_file = folder / APP_NAME, folder / "project.yaml"
    for path in (repository, project_file):
        if path.exists():
            raise HelixError(f"{path} already exists", "run the demo in an empty folder")
    copy_material(MATERIAL / "app", repository)
    _git(repository, "init", "--initial-branch=main")
    for setting, value in _GIT_SETTINGS.items():
        _git(repository, "config", setting, value)
    _git(repository, "add", "--force", ".")
    _git(repository, "commit", "--message=Record expenses in a ledger")
    text = yaml.safe_dump(_project(runtime, web), sort_keys=False, allow_unicode=True)
    project_file.write_text(text, encoding="utf-8")
    return project_file


def verdict_on(card: dict[str, Any]) -> dict[str, object]:
    """One spec is sent back once, and all else passes."""
    reject = card["name"] == REJECTED_TITLE and not card["spec_revision_count"]
    return {"approved": not reject, "comments": REJECTION_COMMENTS if reject else ""}


def _project(runtime: Runtime, web: bool) -> dict[str, object]:
    agent: dict[str, object] = {"runtime": runtime.value}
    if runtime is Runtime.COMMAND:
        command = [sys.executable, str(MATERIAL / "agent.py"), *([FOR_THE_WEB] if web else [])]
        agent |= {"name": "scripted", "command": command}
    return {
        "apiVersion": "helix.ml/v1alpha1",
        "kind": "Project",
        "metadata": {"name": APP_NAME},
        "spec": {
            "description": "A command-line expense tracker",
            "technologies": ["Python", "unittest"],
            "guidelines": _GUIDELINES,
            "repository": {"url": f"./{APP_NAME}", "branch": "main"},
            "agent": agent,
            "verify": shlex.join([sys.executable, "-B", "-m", "unittest"]),
            "approvals": {"spec": "human", "implementation": "human" if web else "auto"},
            "auto_start_backlog_tasks": True,
            "kanban": {"wip_limits": {"planning": 2, "implementation": 2, "review": 2}},
            "tasks": [{"key": key, "type": "feature", **card["task"]} for key, card in _CARDS.items()],
        },
    }


def _git(repository: Path, *arguments: str) -> None:
    # Inside a git hook, GIT_DIR and its kin point at the user's own repository.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name == "GIT_EXEC_PATH"
    }
    try:
        subprocess.run(
            ["git", *arguments], cwd=repository, env=environment, check=True, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise HelixError("git is not installed", "install git, and run the demo again") from None
    except subprocess.CalledProcessError as error:
        raise HelixError(f"git {arguments[0]} failed: {error.stderr.strip()}", "run `helix doctor`") from None
