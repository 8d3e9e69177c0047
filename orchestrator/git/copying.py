"""`worktree.copy`: brings ignored files from the user's checkout into one of ours."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from events.errors import HelixError
from orchestrator.git import disk
from orchestrator.git.process import GitError, printable
from orchestrator.git.record import folders_above
from orchestrator.git.repository import Repository
from orchestrator.git.worktree import Worktree


class CannotCopy(HelixError):
    def __init__(self, pattern: str, cause: str) -> None:
        super().__init__(
            f"`worktree.copy` names {pattern}, {cause}",
            "Name only files of the repository that git ignores, and apply the project file",
        )


def files_to_copy(repository: Repository, patterns: Sequence[str]) -> list[str]:
    """A pattern that matches nothing is no fault: the file may be in another repository of the project."""
    if repository.path == repository.common_dir:
        return []
    return sorted({path for pattern in patterns for path in _ignored(repository, pattern)})


@disk.as_git_error()
def copy_into_worktree(tree: Worktree, paths: Sequence[str]) -> None:
    """They are noted first, so that no crash leaves one that a commit could take."""
    if paths and (record := tree.site.load()):
        if not record.traces.copied.issuperset(paths):
            record.traces = replace(record.traces, copied=record.traces.copied.union(paths))
            tree.site.save(record)
        copy_into(tree.repository, tree.path, paths)


@disk.as_git_error()
def copy_into(repository: Repository, folder: Path, paths: Sequence[str]) -> None:
    """What is there already stays."""
    for path in paths:
        for above in folders_above(path):
            if not os.path.lexists(folder / above):
                (folder / above).mkdir()
            elif not disk.is_folder(folder / above):
                raise GitError(printable(f"{path} cannot be copied in, since {above} is a link or a file"))
        source = repository.path / path
        if not os.path.lexists(folder / path):
            # A link to a file elsewhere might dangle here, or let the agent write to the original.
            shutil.copy2(source, folder / path, follow_symlinks=_leads_out(repository, source))


def _leads_out(repository: Repository, source: Path) -> bool:
    if not (source.is_symlink() and source.is_file()):
        return False
    return source.readlink().is_absolute() or not source.resolve().is_relative_to(repository.path)


def _ignored(repository: Repository, pattern: str) -> list[str]:
    inside = os.path.normpath(pattern)
    if os.path.isabs(inside) or inside.partition("/")[0] == "..":
        raise CannotCopy(pattern, "which is outside the repository")

    def listed(*options: str) -> list[str]:
        return repository.git(
            *("ls-files", "-z", "--exclude-standard", *options, "--", f":(glob){inside}"),
            f":(glob){inside}/**",
            variables={"GIT_LITERAL_PATHSPECS": "0"},
        ).fields

    # A closing slash marks a nested repository.
    if found := [path for path in listed("--others", "--ignored") if not path.endswith("/")]:
        return found
    if listed("--cached"):
        raise CannotCopy(pattern, f"which is tracked in {repository.path}")
    if listed("--others"):
        raise CannotCopy(pattern, f"which git does not ignore in {repository.path}")
    return []
