from contextlib import closing

import pytest

from events import log, rows
from events.database import StoreError
from events.event import Recorded
from events.projects import ProjectPaused
from events.sqlite import Sqlite


def pauses(first, count):
    return [
        Recorded(position, "prj", position, "prj", position, "user:é", None, ProjectPaused(f"? {position}"))
        for position in range(first, first + count)
    ]


def test_a_batch_of_any_length_is_stored_whole_and_in_order(engine):
    written = []
    for count in (1, rows.ROWS_A_STATEMENT, 2 * rows.ROWS_A_STATEMENT + 3):
        batch = pauses(2 + len(written), count)
        with engine.database.writing() as db:
            log.append(db, batch)
        written += batch
    with engine.database.reading() as db:
        assert list(log.read(db, after=1)) == written
        facts = [fact for page in log.facts(db, after=1) for fact in page]
    assert facts == [(each.position, each.stream, each.at, each.actor, each.event) for each in written]


def test_damage_that_is_met_part_way_through_a_read_is_explained(tmp_path):
    path = tmp_path / "log.db"
    with closing(Sqlite(path, durable=False)) as database:
        database.migrate()
        with database.writing() as db:
            log.append(db, pauses(1, 1000))
    stored, page = bytearray(path.read_bytes()), 4096
    first = stored.index(b'"? 900"') // page * page
    stored[first : first + page] = bytes(page)
    path.write_bytes(stored)
    with (
        closing(Sqlite(path)) as database,
        pytest.raises(StoreError, match="is damaged"),
        database.reading() as db,
    ):
        read = log.read(db)
        assert next(read).position == 1
        list(read)
