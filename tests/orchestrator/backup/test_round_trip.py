import codecs
import gzip
import hashlib
import io
import json
import random
import tarfile
from contextlib import closing

import pytest

from events import log
from events.errors import HelixError
from orchestrator.backup.exporting import export_log, export_with_files
from orchestrator.backup.importing import import_home
from orchestrator.backup.target import replacing
from orchestrator.home import Home
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries, rebuild
from orchestrator.settings import Settings
from tests.orchestrator.simulation.office import Office


def exported(engine, with_files=False):
    target = io.BytesIO()
    export_with_files(engine, target, print) if with_files else export_log(engine, target)
    return target.getvalue()


def restore(folder, data, **moves):
    return import_home(Home(folder), Settings(), io.BytesIO(data), moves)


def opened(folder):
    return closing(Engine(Home(folder), Settings()))


def rows(engine):
    with engine.read() as board:
        return board.db.execute(log.EVENTS.select()).all()


def attempts(engine):
    with engine.read() as board:
        return {card.id: (card.attempt, card.failures) for card in queries.cards_of(board, "prj_shop")}


@pytest.mark.parametrize("seed", range(6))
def test_any_history_comes_back_byte_for_byte_and_at_rest(tmp_path, seed):
    luck, office = random.Random(seed), Office(tmp_path / "old", seed)
    office.project(arrivals=luck.randint(1, 10))
    office.project("other", arrivals=2)
    with closing(office.run(minutes=luck.randrange(5, 120)).engine) as old:
        data = exported(old, with_files=seed % 3 == 0)
        if seed % 3 == 1:
            data = codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n")
        imported = restore(tmp_path / "new", gzip.compress(data) if seed == 5 else data)

        with opened(tmp_path / "new") as new, new.read() as board:
            assert rows(new)[: imported.events] == rows(old)
            assert {row.actor for row in rows(new)[imported.events :]} <= {"import", "scheduler"}
            assert attempts(new) == attempts(old)
            assert queries.with_runs(board) == []
            assert ["helix resume" in p.pause.reason for p in queries.projects(board)] == [True, True]
            assert rebuild.check(new.database)[1] is None


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    office = Office(tmp_path_factory.mktemp("original"))
    office.project(arrivals=2)
    with closing(office.run().engine) as engine:
        yield engine


def resealed(lines, number, **changes):
    """As another program would write it: wrong, but with a checksum that fits."""
    header, *body, end = lines
    body[number] = json.dumps(json.loads(body[number]) | changes).encode() + b"\n"
    end = json.loads(end) | {"sha256": hashlib.sha256(b"".join(body)).hexdigest()}
    return [header, *body, json.dumps(end).encode()]


DAMAGE = {
    "is empty": lambda lines: [],
    "header of a Helix export": lambda lines: lines[1:],
    "UTF-16": lambda lines: [b"".join(lines).decode().encode("utf-16")],
    "format 1.9999, from a newer": lambda lines: [b'{"helix_export":1,"format":"9999"}\n', *lines[1:]],
    "ends after event 4 of": lambda lines: lines[:5],
    "ends within line 6": lambda lines: [*lines[:5], lines[5][:40]],
    "before its closing line": lambda lines: lines[:-1],
    "gap: line 4 holds event 4, not 3": lambda lines: lines[:3] + lines[4:],
    "gap: it closes after": lambda lines: lines[:-2] + lines[-1:],
    "line 3 is damaged": lambda lines: [*lines[:2], b"\xff\0\n", *lines[3:]],
    "checksum": lambda lines: [line.replace(b"shop 1", b"shop 7") for line in lines],
    "after the closing line": lambda lines: lines + lines,
    "Teleported event .* newer Helix": lambda lines: resealed(lines, -1, type="Teleported"),
    r"line 3 is damaged.*\$.stream": lambda lines: resealed(lines, 1, stream="../../elsewhere"),
    "gap in the versions": lambda lines: resealed(lines, -1, version=999),
    "same stream and version": lambda lines: resealed(lines, -1, version=1),
    "its time is before": lambda lines: resealed(lines, -1, at=0),
    "data is damaged": lambda lines: resealed(lines, 1, data={}),
    "does not follow": lambda lines: resealed(lines, -1, stream="spt_nobody", version=1),
}


def assert_refused(folder, data, cause, **moves):
    with pytest.raises(HelixError, match=f"nothing was imported.*{cause}"):
        restore(folder, data, **moves)
    with opened(folder) as engine:
        assert rows(engine) == []
    assert [path for path in folder.iterdir() if path.is_dir()] == []


def test_each_kind_of_damage_is_refused_with_its_cause_and_leaves_the_home_empty(original, tmp_path):
    data = exported(original)
    for cause, damage in DAMAGE.items():
        assert_refused(tmp_path, b"".join(damage(data.splitlines(keepends=True))), cause)
    assert_refused(tmp_path, data, "matches no repository", **{"/nowhere/re": "/elsewhere"})

    imported = restore(tmp_path, data, **{"/nowhere": "/elsewhere"})

    assert imported.projects[0].config.repositories[0].url == "/elsewhere/repo"
    with pytest.raises(HelixError, match="is not empty"):
        restore(tmp_path, data)


def test_an_archive_that_is_cut_or_changed_anywhere_is_refused(original, tmp_path):
    data, luck = exported(original, with_files=True), random.Random(0)
    for place in [len(data) - 5, *luck.sample(range(20, len(data) - 9), 8)]:
        assert_refused(tmp_path, data[:place], "cut short")
        assert_refused(tmp_path, data[:place] + bytes([data[place] ^ 255]) + data[place + 1 :], "")


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("runs/../../../outside", tarfile.REGTYPE, "would leave the home"),
        ("{folder}/outside", tarfile.REGTYPE, "would leave the home"),
        ("runs/a/b/log.txt", tarfile.SYMTYPE, "is a link"),
        ("helix.db", tarfile.REGTYPE, "no part of an export"),
        ("events.jsonl", tarfile.REGTYPE, "no manifest.json"),
    ],
)
def test_an_archive_holds_only_what_an_export_writes(tmp_path, name, kind, cause):
    member, packed = tarfile.TarInfo(name.format(folder=tmp_path)), io.BytesIO()
    member.type = kind
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO())

    assert_refused(tmp_path / "home", packed.getvalue(), cause)
    assert not (tmp_path / "outside").exists()


def test_an_export_is_one_snapshot_while_others_write(tmp_path):
    office = Office(tmp_path / "old")
    office.project(arrivals=3)

    class Busy(io.BytesIO):
        def write(self, data):
            office.run()
            return super().write(data)

    with closing(office.run(minutes=5).engine) as engine:
        before, target = rows(engine), Busy()
        export_log(engine, target)
        assert restore(tmp_path / "new", target.getvalue()).events == len(before) < len(rows(engine))


def test_an_export_that_fails_leaves_the_last_one_as_it_was(tmp_path):
    (path := tmp_path / "backup").write_text("yesterday")

    with pytest.raises(HelixError, match="No space"), replacing(path) as target:
        target.write(b"half")
        raise OSError(28, "No space left on device")

    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "yesterday")
