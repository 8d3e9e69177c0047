"""A checkout that lasts as long as one `verify`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.git import disk, submodules
from orchestrator.git.index import Index
from orchestrator.git.process import GitError
from orchestrator.git.registration import Registration, key_for_path
from orchestrator.git.repository import Repository
from orchestrator.git.spares import just_filled, spares


@contextmanager
def scratch_tree(repository: Repository, path: Path, commit: str) -> Iterator[Path]:
    """It takes no spare: a build cache that goes by the times of files could pass `verify` on other code."""
    path = own_folder(repository, path)
    (found,) = repository.resolve(f"{commit}^{{commit}}")
    if found is None:
        raise GitError(f"{repository.path} has no commit {commit}")
    remove_scratch_tree(repository, path)
    try:
        with disk.as_git_error():
            registration = _registration(repository, path)
            index = Index(repository, path, registration.private_dir / "index")
            path.mkdir(parents=True)
            index.check_out(found)
            registration.repair(found, index.file)
            submodules.fill(repository, path, found, registration.private_dir)
            filled = just_filled(path, found)
        yield path
        spares.give(repository, path, index.file, filled)
    finally:
        remove_scratch_tree(repository, path)


@disk.as_git_error()
def remove_scratch_tree(repository: Repository, path: Path) -> None:
    path = own_folder(repository, path)
    registration = _registration(repository, path)
    registration.remove()
    disk.erase(registration.private_dir)
    disk.erase(path)


def own_folder(repository: Repository, path: Path) -> Path:
    """The absolute form of a path that Helix may erase. A link at its end is not followed."""
    folder = path.parent.resolve() / path.name
    if path.name in ("", "..") or any(
        theirs.is_relative_to(folder) for theirs in (repository.path, repository.common_dir)
    ):
        raise GitError(f"{path} cannot be a worktree: it holds the repository")
    return folder


def _registration(repository: Repository, path: Path) -> Registration:
    return Registration(repository, path, f"scratch-{key_for_path(path)}")
