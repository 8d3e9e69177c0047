"""The repositories that a project file names."""

import re
from pathlib import Path
from urllib.parse import unquote

from events.config import RepositoryConfig
from orchestrator.project_file.paths import absolute
from orchestrator.project_file.problems import Problem
from orchestrator.project_file.schema import RepositorySection, SpecSection

_FILE_URL = re.compile(r"file://(?:localhost(?=/))?([^\0]+)", re.IGNORECASE)
# Git's own rule: a colon before the first slash means a scheme or a host.
_REMOTE = re.compile(r"[^/]+:")


def read_repositories(spec: SpecSection, folder: Path) -> tuple[RepositoryConfig, ...]:
    """The primary one comes first."""
    if spec.repository and spec.repositories:
        raise Problem(
            spec.line("repositories"),
            "cannot specify both 'repository' and 'repositories'",
            "keep one of the two keys",
        )
    listed = (spec.repository,) if spec.repository else spec.repositories
    primaries = [repository for repository in listed if repository.primary]
    if len(listed) > 1 and not primaries:
        raise Problem(
            spec.line("repositories"),
            "exactly one repository must be designated primary",
            "add `primary: true` to one",
        )
    if len(primaries) > 1:
        raise Problem(
            primaries[1].line("primary"),
            "only one repository may be designated primary",
            "keep `primary: true` on one",
        )
    ordered = sorted(listed, key=lambda repository: not repository.primary)
    return tuple(RepositoryConfig(_location(each, folder), _branch(each)) for each in ordered)


def _location(repository: RepositorySection, folder: Path) -> str:
    if local := _FILE_URL.fullmatch(unquote(repository.url)):
        return absolute(local[1], folder)
    if _REMOTE.match(repository.url):
        raise Problem(
            repository.line("url"),
            "this version cannot work on a repository given as a URL",
            "clone it with `git clone`, and give the clone's path as `url`",
        )
    return absolute(repository.url, folder)


def _branch(repository: RepositorySection) -> str:
    if repository.branch and repository.default_branch not in ("", repository.branch):
        raise Problem(
            repository.line("default_branch"),
            "`branch` and `default_branch` name different branches",
            "they mean the same thing: keep one",
        )
    return repository.branch or repository.default_branch
