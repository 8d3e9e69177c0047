import random

import pytest

from events.errors import HelixError
from orchestrator.home import Home
from workers.fleet import run_files
from workers.fleet.messages import Piece
from workers.fleet.run_files import RunFiles, write_piece


@pytest.mark.parametrize("seed", range(3))
def test_the_copy_comes_level_however_files_change_and_replies_are_lost(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(run_files, "PIECE_BYTES", 3000)
    chance, worker, service = random.Random(seed), Home(tmp_path / "worker"), Home(tmp_path / "service")
    folder, files = worker.run_dir("card", "run"), RunFiles(worker, "card", "run")
    folder.mkdir(parents=True)

    def ship(answered):
        pieces = files.unsent()
        for piece in pieces:
            write_piece(service, piece)
        if answered:
            files.sent(pieces)
        return pieces

    for _ in range(200):
        with (folder / chance.choice(["log.txt", "pulse.json"])).open(
            chance.choice(["ab", "ab", "wb"])
        ) as file:
            file.write(chance.randbytes(chance.choice([0, 20, 5000])))
        if chance.random() < 0.5:
            ship(answered=chance.random() < 0.7)
    while ship(answered=True):
        pass
    for path in folder.iterdir():
        assert (service.run_dir("card", "run") / path.name).read_bytes() == path.read_bytes()


def test_a_piece_cannot_leave_its_folder(tmp_path):
    with pytest.raises(HelixError, match="cannot be the name"):
        write_piece(Home(tmp_path), Piece("card", "run", "../../../holder", 0, b""))
