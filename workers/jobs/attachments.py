"""Copies of a card's attachments, under their own names, for one run's agent to read."""

import shutil
from pathlib import Path

from msgspec import Struct

from events.values import Attachment
from orchestrator.git.disk import erase
from orchestrator.operations.uploads import checked_name
from workers.jobs.context import Job
from workers.jobs.desk import spool_dir


class Copy(Struct, frozen=True):
    file: Attachment
    path: Path
    present: bool


def attachments_dir(job: Job) -> Path:
    """In the spool, which is all that codex can show of a run's scratch folder."""
    return spool_dir(job) / "attachments"


def copy_attachments(job: Job) -> list[Copy]:
    folder, copies, taken = attachments_dir(job), [], set[str]()
    # An agent that was asked earlier in this run may have left a link there.
    erase(folder)
    folder.mkdir(parents=True)
    for file in (held.file for held in job.card.attachments):
        # An imported log's names and ids have passed no check of ours.
        stored = job.engine.home.attachment(checked_name(file.id))
        wish = path = folder / checked_name(file.filename)
        number = 1
        while path.name.casefold() in taken:
            number += 1
            path = wish.with_stem(f"{wish.stem}-{number}")
        taken.add(path.name.casefold())
        try:
            shutil.copyfile(stored, path)
        except FileNotFoundError:
            copies.append(Copy(file, path, present=False))
        else:
            copies.append(Copy(file, path, present=True))
    return copies
