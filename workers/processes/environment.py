"""What a child process inherits from the service."""

import os
import sys
from collections.abc import Mapping

from orchestrator.settings import Settings
from workers.processes.credentials import FORGE_CREDENTIALS, POSTGRES_CREDENTIALS, model_credentials

RUN_MARKER = "HELIX_RUN_ID"

_OUR_SETTINGS = {
    *(f"HELIX_{name.upper()}" for name in Settings.model_fields),
    "HELIX_AGENT",
    "HELIX_API_KEY",
    "HELIX_HOME",
    "HELIX_PROJECT",
    "HELIX_URL",
    "PYTHONHOME",
    "PYTHONPATH",
}
# With one of these set, git in a card's worktree would act on some other repository.
_GIT_LOCATION = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
}
_WITHHELD = _OUR_SETTINGS | _GIT_LOCATION | FORGE_CREDENTIALS


def child_environment(run_id: str, source: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`source` without our settings, credentials and virtual environment, and with the run's marker."""
    # With the log in SQLite, a login to PostgreSQL is the project's own.
    is_ours = source.get("HELIX_DATABASE_URL", "").startswith("postgres")
    withheld = _WITHHELD | POSTGRES_CREDENTIALS if is_ours else _WITHHELD
    environment = {name: value for name, value in source.items() if name not in withheld}
    if sys.prefix != sys.base_prefix:
        _leave_virtual_environment(environment, os.path.realpath(sys.prefix))
    return environment | {RUN_MARKER: run_id}


def without_model_credentials(env: Mapping[str, str]) -> dict[str, str]:
    """For commands that run an agent's code outside its CLI."""
    hidden = model_credentials(env)
    return {name: value for name, value in env.items() if name not in hidden}


def _leave_virtual_environment(environment: dict[str, str], ours: str) -> None:
    if (active := environment.get("VIRTUAL_ENV")) and os.path.realpath(active) == ours:
        del environment["VIRTUAL_ENV"]
        environment.pop("VIRTUAL_ENV_PROMPT", None)
    if "PATH" in environment:
        programs = os.path.join(ours, "bin")
        kept = [entry for entry in os.get_exec_path(environment) if os.path.realpath(entry) != programs]
        environment["PATH"] = os.pathsep.join(kept) or os.defpath
