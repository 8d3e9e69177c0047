"""Copies of a card's attachments, under their own names, for one run's agent to read."""

import shutil
from pathlib import Path

from msgspec import Struct

from events.values import Attachment
from orchestrator.operations.uploads import checked_name
from workers.jobs.context import Job


class Copy(Struct, frozen=True):
    file: Attachment
    path: Path
    present: bool


def attachments_dir(job: Job) -> Path:
    return job.scratch / "attachments"


def copy_attachments(job: Job) -> list[Copy]:
    folder, copies, taken = attachments_dir(job), [], set[str]()
    folder.mkdir(parents=True, exist_ok=True)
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
