"""Puts an export's rows into an empty log, and projects them."""

from itertools import islice
from typing import IO

import msgspec
import sqlalchemy as sa

from events import log
from events.event import UnknownEvent
from orchestrator.backup.errors import BadBackup
from orchestrator.backup.lines import read_log
from orchestrator.projections import rebuild
from orchestrator.projections.board import DamagedProjection

BATCH = 200

_c = log.EVENTS.c
_BROKEN_STREAMS = (
    sa.select(_c.stream)
    .group_by(_c.stream)
    .having((sa.func.min(_c.version) != 1) | (sa.func.max(_c.version) != sa.func.count()))
)


def load_log(db: sa.Connection, source: IO[bytes]) -> None:
    rows = read_log(source)
    try:
        while batch := list(islice(rows, BATCH)):
            log.append_rows(db, batch)
    except sa.exc.IntegrityError:
        raise BadBackup("the file is damaged: two events have the same stream and version") from None
    if stream := db.scalar(_BROKEN_STREAMS):
        raise BadBackup(f"the log has a gap in the versions of {stream}")
    try:
        rebuild.project(db, db)
    except UnknownEvent as error:
        raise BadBackup(error.message, "upgrade Helix") from None
    except msgspec.DecodeError as error:
        raise BadBackup(f"an event's data is damaged: {error}") from None
    except (DamagedProjection, AssertionError, LookupError) as error:
        raise BadBackup("the file is damaged: an event does not follow from those before it") from error
