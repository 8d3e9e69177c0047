"""Notices a project file that was written or edited, and not applied."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from events.config import ProjectConfig
from events.errors import HelixError
from orchestrator.domain.bounds import PROJECT_FILE_BYTES
from orchestrator.project_file.reading import read_project_file

NAME = "project.yaml"
_TRIED = {"agents": "the agents", "startup": "`startup`", "copied": "`worktree.copy`", "verify": "`verify`"}
"""The settings that `helix doctor` tries."""


def unapplied(folder: Path, applied: Sequence[ProjectConfig], *, named: bool) -> Iterator[str]:
    """`named` says that the user chose the projects, so the file's own may be missing among them."""
    file = folder / NAME
    try:
        if not file.is_file() or file.stat().st_size > PROJECT_FILE_BYTES:
            return
        written = read_project_file(file.read_text("utf-8-sig"), source=NAME, folder=folder).config
    except (OSError, UnicodeError, HelixError):
        # It may be another tool's, and `helix apply` says what is wrong with one of ours.
        return
    remedy = f"run `helix apply -f {NAME}`"
    config = next((each for each in applied if each.name == written.name), None)
    if config is None:
        if not named:
            yield f"{NAME}: it has not been applied, so it was not checked; {remedy}"
    elif changed := [name for key, name in _TRIED.items() if getattr(config, key) != getattr(written, key)]:
        yield f"{NAME}: it differs in {', '.join(changed)} from what was applied and checked; {remedy}"
