"""Makes a bare repository with a first commit."""

import os
from collections.abc import Mapping
from pathlib import Path

from orchestrator.git import disk
from orchestrator.git.commits import make_commit
from orchestrator.git.process import Git, GitError
from orchestrator.git.repository import Repository, branch_ref, open_repository

MOST_FILES = 1000


@disk.as_git_error()
def create_empty(path: Path, branch: str) -> Repository:
    path.mkdir(parents=True)
    Git(path)("init", "--quiet", "--bare", f"--initial-branch={branch}")
    return open_repository(str(path))


@disk.as_git_error()
def create_repository(path: Path, branch: str, files: Mapping[str, str]) -> None:
    ref = branch_ref(branch)
    if len(files) > MOST_FILES:
        raise GitError(f"a new repository may begin with {MOST_FILES:,} files")
    repository = create_empty(path, branch)
    index = {"GIT_INDEX_FILE": str(path / "first-index")}
    entries = []
    for name, text in files.items():
        blob = repository.git("hash-object", "-w", "--stdin", feed=text.encode()).text
        entries.append(os.fsencode(f"100644 {blob}\t{name}\0"))
    # Git passes over a name that it will not have, such as `../x` or `.git/config`, and says nothing.
    repository.git("update-index", "--add", "-z", "--index-info", feed=b"".join(entries), variables=index)
    if refused := set(files) - set(repository.git("ls-files", "-z", variables=index).fields):
        raise GitError(f"{min(refused)!r} cannot be the name of a file in this repository")
    tree = repository.git("write-tree", variables=index).text
    repository.git("update-ref", ref, make_commit(repository, tree, (), "Start the repository\n"))
    (path / "first-index").unlink()
