"""The repositories that a home hosts. They have no other copy, so an archive carries them whole."""

import re
import shutil
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from events.config import ProjectConfig
from orchestrator.backup.errors import BadBackup
from orchestrator.backup.work import restore_refs
from orchestrator.domain.directory import Directory
from orchestrator.git.bundles import write_bundle
from orchestrator.git.hosting import create_empty
from orchestrator.git.process import GitError
from orchestrator.git.refs import KEPT, refs_under
from orchestrator.git.repository import branch_ref, open_repository
from orchestrator.home import Home


def gather(
    home: Home, directory: Directory, folder: Path, branches: Collection[str], notify: Callable[[str], None]
) -> None:
    """Without the cards' own `branches`, which an import makes anew with their worktrees."""
    left_out = set(map(branch_ref, branches))
    for repository_id in directory.repositories:
        try:
            repository = open_repository(str(_path(home, repository_id)))
        except GitError as error:
            notify(f"the hosted repository {repository_id} is left out: {error.message}")
            continue
        found = refs_under(repository, "refs/heads", "refs/tags", KEPT)
        heads = {ref: commit for ref, commit in found.items() if ref not in left_out}
        write_bundle(repository, heads, folder / f"{repository_id}.bundle")


def restore(home: Home, directory: Directory, folder: Path, undo: ExitStack) -> None:
    for repository_id, hosted in directory.repositories.items():
        path, bundle = _path(home, repository_id), folder / f"{repository_id}.bundle"
        if not bundle.exists():
            continue
        if not path.exists():
            undo.callback(shutil.rmtree, path, ignore_errors=True)
            create_empty(path, hosted.created.default_branch)
        restore_refs(open_repository(str(path)), bundle, undo, "refs")


def rehomed(config: ProjectConfig, home: Home) -> ProjectConfig:
    moved = (replace(r, url=str(_path(home, r.id))) if r.id else r for r in config.repositories)
    cloned = (replace(r, url=str(home.clone(r.remote))) if r.remote else r for r in moved)
    return replace(config, repositories=tuple(cloned))


def _path(home: Home, repository_id: str) -> Path:
    if not re.fullmatch(r"[\w-]+", repository_id, re.ASCII):
        raise BadBackup(f"the log is damaged: {repository_id!r} cannot be a repository's id")
    return home.hosted(repository_id)
