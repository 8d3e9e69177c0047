"""A home of each stored format opens, whole, in this version. The files beside this one are never edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from events import log
from events.database import FORMAT
from orchestrator.domain.drafts import Draft
from orchestrator.home import Home
from orchestrator.operations import cards, history, replaying
from orchestrator.operations.engine import Engine
from orchestrator.operations.moments import Moment
from orchestrator.operations.registry import Call
from orchestrator.projections import rebuild
from orchestrator.settings import Settings

HERE = Path(__file__).parent
FORMATS = sorted(path.stem for path in HERE.glob("*.sql"))


def test_there_is_a_home_of_todays_format():
    assert FORMATS[-1] == FORMAT


@pytest.mark.parametrize("name", FORMATS)
def test_a_stored_home_opens_whole(tmp_path, name):
    home, expected = Home(tmp_path), json.loads((HERE / f"{name}.json").read_text())
    with closing(sqlite3.connect(home.database)) as db:
        db.executescript((HERE / f"{name}.sql").read_text())

    with closing(Engine(home, Settings())) as engine:
        call = Call(engine, "user:tester")
        with engine.read() as board:
            events = list(log.read(board.db))
        assert len(events) == expected["events"]
        assert len(history.events(call)["events"]) == expected["events"]
        board = json.loads(json.dumps(replaying.cards(call, Moment(len(events)), "project")))
        assert [
            {key: card.get(key) for key in was} for card, was in zip(board, expected["cards"], strict=True)
        ] == expected["cards"]
        assert rebuild.check(engine.database)[1] is None

        cards.create(call, Draft("One more"), "project")
        assert rebuild.check(engine.database)[1] is None
