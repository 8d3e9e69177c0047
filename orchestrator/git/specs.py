"""Keeps each card's spec on a branch of its own history, with no checkout."""

import hashlib
import os
import re

from events.values import Spec
from orchestrator.git import disk, refs
from orchestrator.git.checkouts import checkouts_of
from orchestrator.git.commits import clean_message, identity
from orchestrator.git.process import GitError
from orchestrator.git.repository import Repository, branch_ref

SPECS_BRANCH = "helix-specs"
ATTEMPTS = 3


@disk.as_git_error()
def store_spec(repository: Repository, folder: str, spec: Spec, message: str) -> None:
    if not re.fullmatch(r"\w[\w .-]*", folder):
        raise GitError(f"{folder!r} cannot be the name of a spec's folder")
    texts = {"requirements": spec.requirements, "design": spec.design, "tasks": spec.tasks}
    files = {
        f"design/tasks/{folder}/{name}.md": text.encode(errors="replace") for name, text in texts.items()
    }
    with repository.locks.specs:
        for checkout in checkouts_of(repository, SPECS_BRANCH):
            raise GitError(
                f"{SPECS_BRANCH} is checked out in {checkout.place}, so the spec cannot be stored on it",
                "switch that checkout to another branch",
            )
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _commit(repository, files, message)
                break
            except GitError:
                # Another process may have moved the branch. Git then refuses, and we start from its commit.
                if attempt == ATTEMPTS:
                    raise


def _commit(repository: Repository, files: dict[str, bytes], message: str) -> None:
    ref = branch_ref(SPECS_BRANCH)
    tip, *stored = repository.resolve(ref, *(f"{ref}:{path}" for path in files))
    if stored == [_blob_id(repository, content) for content in files.values()]:
        return
    who = identity(repository)
    stream = [f"commit {ref}\n".encode()]
    for role in ("author", "committer"):
        name, email = who[f"GIT_{role.upper()}_NAME"], who[f"GIT_{role.upper()}_EMAIL"]
        stream.append(os.fsencode(f"{role} {name} <{email}> now\n"))
    stream.append(_data(clean_message(message).encode(errors="replace")))
    if tip is not None:
        stream.append(f"from {tip}\n".encode())
    for path, content in files.items():
        stream += (os.fsencode(f"M 100644 inline {path}\n"), _data(content))
    refs.clear_stale_lock(repository, ref)
    repository.git(
        "fast-import", "--quiet", "--done", "--date-format=now", feed=b"".join([*stream, b"done\n"])
    )


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _blob_id(repository: Repository, content: bytes) -> str:
    return hashlib.new(repository.object_format, b"blob %d\0%b" % (len(content), content)).hexdigest()
