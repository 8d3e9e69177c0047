"""A project's own package caches, so that an agent's code cannot poison the user's."""

from collections.abc import Mapping
from pathlib import Path

from orchestrator.git import disk
from workers.processes.credentials import user_home

STORES = ("CARGO_HOME", "GOMODCACHE", "COREPACK_HOME", "PLAYWRIGHT_BROWSERS_PATH", "YARN_GLOBAL_FOLDER")
"""What `startup` puts in these is needed afterwards, by the agent and by `verify`."""

DISPOSABLE = (
    "XDG_CACHE_HOME",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "npm_config_cache",
    "YARN_CACHE_FOLDER",
    "BUN_INSTALL_CACHE_DIR",
    "GOCACHE",
)
"""Tools must be able to write in these, so outside `startup` they are temporary."""

FOR_INSTALLS = ("XDG_DATA_HOME", "XDG_STATE_HOME", "GOPATH")
"""Where pnpm, uv and go put what they download, beside their caches."""


def cache_variables(root: Path, names: tuple[str, ...]) -> dict[str, str]:
    return {name: str(root / name.lower()) for name in names}


def make_caches(root: Path, environment: Mapping[str, str]) -> dict[str, str]:
    variables = cache_variables(root, (*STORES, *DISPOSABLE, *FOR_INSTALLS))
    for folder in variables.values():
        Path(folder).mkdir(parents=True, exist_ok=True)
    # Cargo keeps its settings, such as a mirror, in the folder that it downloads to.
    theirs = Path(environment.get("CARGO_HOME") or user_home(environment) / ".cargo", "config.toml")
    ours = Path(variables["CARGO_HOME"], "config.toml")
    if theirs.is_file() and disk.read(ours) != (settings := theirs.read_bytes()):
        disk.write(ours, settings)
    return variables
