"""Writes one snapshot of a home. It holds no writer up, so the service may be running."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from events import cards, log
from orchestrator.backup import archive, hosted
from orchestrator.backup.lines import write_log
from orchestrator.backup.work import each_card, gather, numbered
from orchestrator.git.places import places_of
from orchestrator.git.process import GitError
from orchestrator.git.shelf import Unlanded
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.operations.homes import need_the_services_home
from orchestrator.projections import queries

IN_MEMORY_BYTES = 1 << 20


def export_log(engine: Engine, target: IO[bytes]) -> int:
    """Gives the number of events, as does `export_with_files`."""
    with engine.database.reading() as db:
        return write_log(db, target, engine.clock())


def export_with_files(engine: Engine, target: IO[bytes], notify: Callable[[str], None]) -> int:
    need_the_services_home(engine, "the files to export")
    home, now = engine.home, engine.clock()
    # In the home, since the system's temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=home.root, prefix="export-") as name, engine.read() as board:
        folder = Path(name)
        work: dict[str, Unlanded] = {}
        # Git comes first: worktrees go on changing, and should be as near to the snapshot as they can be.
        for project in queries.projects(board):
            for index, place in enumerate(places_of(project.config)):
                try:
                    place.repository.tip(place.base)
                except GitError as error:
                    notify(f'the unlanded work of "{project.config.name}" is left out: {error.message}')
                    continue
                bundle = folder / archive.bundle_name(numbered(project.id, index))
                work |= gather(board.db, home, project, index, bundle)
        branches = [unlanded.branch for unlanded in work.values()]
        hosted.gather(home, board.directory(), folder / archive.HOSTED, branches, notify)
        with (folder / archive.LOG).open("wb") as lines:
            count = write_log(board.db, lines, now)
        with archive.writing(target, work, now / 1000) as writer:
            for path in [folder / archive.LOG, *sorted(folder.glob("*/*.bundle"))]:
                with path.open("rb") as file:
                    writer.add(path.relative_to(folder).as_posix(), file, now / 1000)
            for project in queries.projects(board):
                for path in _attachments(board.db, home, project.id):
                    # It may have been removed since the snapshot. The run that misses it says so.
                    with suppress(FileNotFoundError), path.open("rb") as file:
                        writer.add(f"{archive.ATTACHMENTS}/{path.name}", file, now / 1000)
            for path in _transcripts(board.db, home):
                # A live run's transcript may grow, or begin again, while it is read.
                with (
                    path.open("rb") as file,
                    tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=name) as copy,
                ):
                    shutil.copyfileobj(file, copy)
                    writer.add(f"{archive.RUNS}/{path.relative_to(home.runs)}", copy, path.stat().st_mtime)
    return count


def _attachments(db: sa.Connection, home: Home, project_id: str) -> Iterator[Path]:
    for card in each_card(db, project_id):
        for held in () if card.deleted else card.attachments:
            if held.file.id.isidentifier():
                yield home.attachment(held.file.id)


def _transcripts(db: sa.Connection, home: Home) -> Iterator[Path]:
    """Of the runs that the snapshot knows. A link is left out, since it could lead anywhere."""
    for recorded in log.read(db, types=[cards.RunDispatched.__name__]):
        event = recorded.event
        if isinstance(event, cards.RunDispatched) and event.run_id.isidentifier():
            for path in sorted(home.run_dir(recorded.stream, event.run_id).glob("*")):
                if path.is_file() and not path.is_symlink():
                    yield path
