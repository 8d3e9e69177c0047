"""A card's three spec files, in the folder where its agent writes and reads them.

A file that we wrote, or have read, is dated 1970. So a revision that wrote nothing can be told from one
that did.
"""

import os
import stat
from pathlib import Path

from msgspec.structs import astuple

from events.cards import NoticePosted
from events.errors import HelixError
from events.values import Spec
from orchestrator.domain.bounds import SPEC_FILE_BYTES
from orchestrator.domain.card import Card
from orchestrator.domain.naming import folder_name
from orchestrator.git.disk import discard
from orchestrator.git.places import Place
from orchestrator.git.process import GitError
from orchestrator.git.specs import store_spec

NAMES = ("requirements.md", "design.md", "tasks.md")


class NoSpec(HelixError):
    """The folder does not hold a new, whole spec."""


def lay_out(folder: Path, spec: Spec | None, *, keep_drafts: bool) -> None:
    if not keep_drafts:
        discard(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in zip(NAMES, astuple(spec) if spec else (), strict=False):
        if not os.path.lexists(path := folder / name):
            path.write_text(text, encoding="utf-8")
            os.utime(path, (0, 0))


def mark_as_read(folder: Path) -> None:
    for name in NAMES:
        os.utime(folder / name, (0, 0), follow_symlinks=False)


def read(folder: Path) -> Spec:
    texts = {name: _text(folder / name) for name in NAMES}
    if missing := [name for name, text in texts.items() if not text.strip()]:
        raise NoSpec(f"The agent ended without writing {', '.join(missing)} in HELIX_SPEC_DIR")
    if not any((folder / name).lstat().st_mtime for name in NAMES):
        raise NoSpec("The agent ended without revising the spec")
    return Spec(*texts.values())


def store(place: Place, card: Card, spec: Spec) -> list[NoticePosted]:
    """On the specs' branch. Gives a notice if it cannot."""
    try:
        store_spec(place.repository, folder_name(card, "_"), spec, f"Spec: {card.name}")
    except GitError as error:
        return [NoticePosted(f"The spec is on the card, but not on branch helix-specs: {error.message}")]
    return []


def _text(path: Path) -> str:
    """A link would let a sandboxed agent publish a file that it cannot read itself."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return ""
    if not stat.S_ISREG(found.st_mode):
        raise NoSpec(f"{path.name} is not a plain file")
    if found.st_size > SPEC_FILE_BYTES:
        raise NoSpec(f"{path.name} has {found.st_size:,} bytes, and the limit is {SPEC_FILE_BYTES:,}")
    return path.read_text(encoding="utf-8-sig", errors="replace")
