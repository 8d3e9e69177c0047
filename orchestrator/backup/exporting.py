"""Writes one snapshot of a home. It holds no writer up, so the service may be running."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from events import cards, log
from orchestrator.backup import archive
from orchestrator.backup.lines import write_log
from orchestrator.backup.work import Unlanded, gather
from orchestrator.git.process import GitError
from orchestrator.git.repository import open_repository
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries

IN_MEMORY_BYTES = 1 << 20


def export_log(engine: Engine, target: IO[bytes]) -> int:
    """Gives the number of events, as does `export_with_files`."""
    with engine.database.reading() as db:
        return write_log(db, target, engine.clock())


def export_with_files(engine: Engine, target: IO[bytes], notify: Callable[[str], None]) -> int:
    home, now = engine.home, engine.clock()
    # In the home, since the system's temporary folder may be memory.
    with tempfile.TemporaryDirectory(dir=home.root, prefix="export-") as name, engine.read() as board:
        folder = Path(name)
        work: dict[str, Unlanded] = {}
        # Git comes first: worktrees go on changing, and should be as near to the snapshot as they can be.
        for project in queries.projects(board):
            if not project.config.repositories:
                continue
            where = project.config.repositories[0]
            try:
                open_repository(where.url).tip(where.branch)
            except GitError as error:
                notify(f'the unlanded work of "{project.config.name}" is left out: {error.message}')
                continue
            work |= gather(board.db, home, project, folder / archive.bundle_name(project.id))
        with (folder / archive.LOG).open("wb") as lines:
            count = write_log(board.db, lines, now)
        with archive.writing(target, work, now / 1000) as writer:
            for path in [folder / archive.LOG, *sorted(folder.glob(archive.bundle_name("*")))]:
                with path.open("rb") as file:
                    writer.add(path.relative_to(folder).as_posix(), file, now / 1000)
            for path in _transcripts(board.db, home):
                # A live run's transcript may grow, or begin again, while it is read.
                with (
                    path.open("rb") as file,
                    tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=name) as copy,
                ):
                    shutil.copyfileobj(file, copy)
                    writer.add(f"{archive.RUNS}/{path.relative_to(home.runs)}", copy, path.stat().st_mtime)
    return count


def _transcripts(db: sa.Connection, home: Home) -> Iterator[Path]:
    """Of the runs that the snapshot knows. A link is left out, since it could lead anywhere."""
    for recorded in log.read(db, types=[cards.RunDispatched.__name__]):
        event = recorded.event
        if isinstance(event, cards.RunDispatched) and event.run_id.isidentifier():
            for path in sorted(home.run_dir(recorded.stream, event.run_id).glob("*")):
                if path.is_file() and not path.is_symlink():
                    yield path
