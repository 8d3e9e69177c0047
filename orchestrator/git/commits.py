"""Makes commit objects under the user's name."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from orchestrator.domain.controls import without_controls
from orchestrator.git.process import GitError
from orchestrator.git.repository import Repository

FALLBACK_NAME = "Helix"
FALLBACK_EMAIL = "helix@localhost"
FALLBACK_MESSAGE = "Apply the card's changes"
SIGNING_SECONDS = 15.0
IDENTITY_SECONDS = 60

# Git reads no trailer below a scissors line, so one would hide ours.
_RESERVED_LINE = re.compile(r"\s*helix-card\s*:|.*-{8,} >8 -{8,}", re.IGNORECASE)
_TRAILER = re.compile(r"[A-Za-z0-9-]+: \S")
_identities: WeakKeyDictionary[Repository, tuple[list[object], dict[str, str]]] = WeakKeyDictionary()


def make_commit(
    repository: Repository, tree: str, parents: Sequence[str], message: str, *, sign: bool = False
) -> str:
    arguments = ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent))]
    feed, variables = message.encode(errors="replace"), identity(repository)
    if not sign:
        return repository.git(*arguments, "--no-gpg-sign", feed=feed, variables=variables).text
    try:
        return repository.git(*arguments, "-S", feed=feed, variables=variables, seconds=SIGNING_SECONDS).text
    except GitError as error:
        raise GitError(
            f"commit.gpgsign is set, but the commit could not be signed: {error.message}",
            "unlock the key in your gpg or ssh agent, or run `git config commit.gpgsign false` there",
        ) from error


def wants_signature(repository: Repository) -> bool:
    return repository.git("config", "--type=bool", "commit.gpgsign", accept=(0, 1)).text == "true"


def clean_message(message: str, card_id: str | None = None) -> str:
    """The message with no claim to a card but the trailer for `card_id`."""
    # `git log` would pass controls on to the terminal of everyone who reads the history.
    lines = [without_controls(line).rstrip() for line in message.splitlines()]
    text = "\n".join(line for line in lines if not _RESERVED_LINE.match(line)).strip() or FALLBACK_MESSAGE
    if card_id is None:
        return f"{text}\n"
    body, _, last_paragraph = text.rpartition("\n\n")
    ends_in_trailers = body and all(_TRAILER.match(line) for line in last_paragraph.split("\n"))
    return text + ("\n" if ends_in_trailers else "\n\n") + f"Helix-Card: {card_id}\n"


def identity(repository: Repository) -> dict[str, str]:
    """Git's author and committer variables, read again when a usual config file changes or time passes."""
    stamp = _config_stamp(repository)
    known = _identities.get(repository)
    if known is None or known[0] != stamp:
        pattern = r"^(user|author|committer)\.(name|email)$"
        fields = repository.git("config", "-z", "--get-regexp", pattern, accept=(0, 1)).fields
        known = _identities[repository] = (stamp, dict(field.partition("\n")[::2] for field in fields))
    config = known[1]
    fallback = {"name": FALLBACK_NAME, "email": os.environ.get("EMAIL") or FALLBACK_EMAIL}
    variables = {}
    for role in ("author", "committer"):
        for part in ("name", "email"):
            name = f"GIT_{role}_{part}".upper()
            chosen = os.environ.get(name) or config.get(f"{role}.{part}") or config.get(f"user.{part}", "")
            variables[name] = re.sub(r"[<>\n]", "", chosen).strip() or fallback[part]
    return variables


def _config_stamp(repository: Repository) -> list[object]:
    home = Path(os.path.expanduser("~"))
    stamp: list[object] = [time.monotonic() // IDENTITY_SECONDS]
    for path in (
        repository.common_dir / "config",
        Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git", "config"),
    ):
        with suppress(OSError):
            status = path.stat()
            stamp.append((status.st_ino, status.st_mtime_ns, status.st_size))
    return stamp
