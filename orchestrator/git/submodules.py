"""Fills a worktree's submodules, without `git submodule`, which would write to the user's config."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.process import Git, GitError, printable
from orchestrator.git.registration import key_for_path
from orchestrator.git.repository import SUBMODULE_MODE, Repository

FETCH_SECONDS = 300.0
_FILLED = "refs/helix/filled"


def fill(repository: Repository, folder: Path, commit: str, private_dir: Path) -> None:
    if not (folder / ".gitmodules").is_file():
        return
    url = repository.git("config", "remote.origin.url", accept=(0, 1)).text or str(repository.path)
    sources = [repository.git_dir, repository.common_dir]
    _Filler(repository, folder, private_dir).fill(repository.git, commit, "", sources, url)


def declared_paths(repository: Repository, folder: Path) -> set[str]:
    return set(_declarations(repository.git, folder))


def edited(folder: Path, private_dir: Path) -> list[str]:
    """The paths of the submodules that are no longer as they were filled."""
    paths = []
    for git_dir in private_dir.glob("modules/*"):
        path = disk.read_line(git_dir / "helix-path")
        if not path or not disk.is_folder(folder / path):
            continue
        git = _git_in(git_dir, folder / path)
        heads = git("rev-parse", "HEAD", _FILLED, accept=(0, 128)).text.split()
        status = git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
        if len(set(heads)) > 1 or status.data:
            paths.append(path)
    return paths


class _Filler:
    def __init__(self, repository: Repository, root: Path, private_dir: Path) -> None:
        self._repository = repository
        self._root = root
        self._private_dir = private_dir

    def fill(self, parent: Git, commit: str, prefix: str, sources: Sequence[Path], parent_url: str) -> None:
        declarations = _declarations(parent, self._root / prefix)
        for inner_path, wanted in _links(parent, commit) if declarations else ():
            declared = declarations.get(inner_path)
            if declared is None or declared.get("update") == "none":
                continue
            path = prefix + inner_path
            url = _absolute(declared.get("url", ""), parent_url)
            local = [source / "modules" / declared["name"] for source in sources]
            local.append(self._repository.path / path / ".git")
            try:
                git = self._check_out(path, wanted, local, url)
            except GitError as error:
                raise GitError(
                    printable(f"could not fill the submodule {path}: {error.message}"),
                    f"run `git submodule update --init --recursive` in {self._repository.path}",
                ) from error
            self.fill(git, wanted, f"{path}/", local, url)

    def _check_out(self, path: str, commit: str, local: Sequence[Path], url: str) -> Git:
        folder, git_dir = self._root / path, self._private_dir / "modules" / key_for_path(Path(path))
        git = _git_in(git_dir, folder)
        if not (git_dir / "helix-path").exists():
            disk.erase(git_dir)
            git_dir.mkdir(parents=True)
            object_format = f"--object-format={self._repository.object_format}"
            Git(git_dir)("init", "--quiet", "--bare", "--template=", object_format)
            git("config", "core.bare", "false")
            disk.ensure_line(git_dir / "helix-path", path)
        stores = [str(source / "objects") for source in local if os.path.isdir(source / "objects")]
        disk.ensure_line(git_dir / "objects" / "info" / "alternates", "\n".join(dict.fromkeys(stores)))
        disk.ensure_line(folder / ".git", f"gitdir: {git_dir}")
        for lock in ("index.lock", "HEAD.lock", f"{_FILLED}.lock"):
            if os.path.lexists(git_dir / lock):
                disk.erase(git_dir / lock)
        if git("rev-parse", "--verify", "--quiet", _FILLED, accept=(0, 1)).text == commit and any(
            entry.name != ".git" for entry in folder.iterdir()
        ):
            return git
        if git("cat-file", "-e", commit, accept=(0, 1)).code != 0:
            # The URL comes from a tracked file, so it gets the limits that `git submodule` gives it.
            untrusted = {"GIT_PROTOCOL_FROM_USER": "0"}
            git(
                "fetch", "--quiet", "--no-tags", "--", url, commit, variables=untrusted, seconds=FETCH_SECONDS
            )
        git("read-tree", "--reset", "-u", commit)
        git("update-ref", "--no-deref", "HEAD", commit)
        git("update-ref", _FILLED, commit)
        return git


def _git_in(git_dir: Path, folder: Path) -> Git:
    return Git(folder, (f"--git-dir={git_dir}", f"--work-tree={folder}"))


def _links(git: Git, commit: str) -> Iterator[tuple[str, str]]:
    for field in git("ls-tree", "-r", "-z", "--full-tree", commit).fields:
        if field.startswith(SUBMODULE_MODE):
            entry, _, path = field.partition("\t")
            yield path, entry.split()[2]


def _declarations(git: Git, folder: Path) -> dict[str, dict[str, str]]:
    """Each submodule's settings, and its `name`, by its path."""
    content = disk.read(folder / ".gitmodules")
    if not content:
        return {}
    by_name: dict[str, dict[str, str]] = {}
    for field in git("config", "-z", "--file=-", "--list", feed=content, accept=(0, 128)).fields:
        key, _, value = field.partition("\n")
        name, _, setting = key.removeprefix("submodule.").rpartition(".")
        if ".." not in name.split("/") and not name.startswith("/"):
            by_name.setdefault(name, {}).update({setting: value, "name": name})
    return {settings["path"]: settings for settings in by_name.values() if "path" in settings}


def _absolute(url: str, parent_url: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    host, colon, path = parent_url.rpartition("://" if "://" in parent_url else ":")
    return host + colon + posixpath.normpath(f"{path}/{url}")
