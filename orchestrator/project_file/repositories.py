"""The repositories that a project file names."""

import re
from pathlib import Path

from events.config import RepositoryConfig
from orchestrator.project_file.paths import absolute
from orchestrator.project_file.problems import Problem
from orchestrator.project_file.schema import RepositorySection, SpecSection

# Git's own rule: a colon before the first slash means a scheme or a host.
_REMOTE = re.compile(r"[^/]+:")
_USABLE = re.compile(r"(?:(?:https?|ssh|git|file)://|\w[^/:\s]*:(?!:|//))[^\x00-\x1f]+")
# A password, or a token that stands in for the user's name.
_SECRET = re.compile(
    r"[\w+]+://[^/@:]*:[^/]*@|[^/@:]+:[^/]*@[^/]*:|https?://(?:gh[a-z]_|github_pat_|glpat-|[0-9a-f]{40})[^/]*@"
)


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
    return tuple(_repository(each, folder) for each in ordered)


def _repository(repository: RepositorySection, folder: Path) -> RepositoryConfig:
    url, line = repository.url, repository.line("url")
    if not _REMOTE.match(url):
        if repository.forge:
            raise Problem(
                repository.line("forge"),
                "`forge` is for a repository given as a URL",
                "drop it, or give the URL",
            )
        return RepositoryConfig(absolute(url, folder), _branch(repository))
    if _SECRET.match(url):
        raise Problem(
            line,
            "the URL has a password or token in it, which the log would keep for good",
            "take it out, and use the forge's token variable, a git credential helper or ssh",
        )
    if not _USABLE.fullmatch(url):
        raise Problem(
            line, "this is no URL that Helix can clone", "use https://, ssh://, USER@HOST:PATH or file://"
        )
    return RepositoryConfig(url, _branch(repository), remote=url, forge=repository.forge or "")


def _branch(repository: RepositorySection) -> str:
    if repository.branch and repository.default_branch not in ("", repository.branch):
        raise Problem(
            repository.line("default_branch"),
            "`branch` and `default_branch` name different branches",
            "they mean the same thing: keep one",
        )
    return repository.branch or repository.default_branch
