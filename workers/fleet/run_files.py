"""Keeps the service's copy of a run's folder level with the worker's."""

import os
from contextlib import suppress

from events.errors import HelixError
from orchestrator.git import disk
from orchestrator.home import Home
from workers.fleet.messages import Piece

PIECE_BYTES = 1 << 20
SEAM_BYTES = 4096
"""If this much before the end of what was sent is unchanged, the file has only grown."""


def checked(name: str) -> str:
    if not name or name.startswith(".") or "/" in name or "\0" in name:
        raise HelixError(f"{name!r} cannot be the name of a file in the home")
    return name


def write_piece(home: Home, piece: Piece) -> None:
    path = home.run_dir(checked(piece.card_id), checked(piece.run_id)) / checked(piece.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if piece.offset == 0:
        disk.write(path, piece.data)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.seek(piece.offset)
        file.write(piece.data)


class RunFiles:
    def __init__(self, home: Home, card_id: str, run_id: str) -> None:
        self._folder, self._ids = home.run_dir(card_id, run_id), (card_id, run_id)
        self._sent: dict[str, tuple[int, bytes]] = {}

    def unsent(self) -> list[Piece]:
        pieces = []
        for path in self._folder.glob("[!.]*"):
            if path.suffix == ".new" or path.is_symlink() or not path.is_file():
                continue
            with suppress(FileNotFoundError), path.open("rb") as file:
                offset, seam = self._sent.get(path.name, (0, b""))
                file.seek(offset - len(seam))
                rewritten = file.read(len(seam)) != seam or path.name not in self._sent
                offset = file.seek(0 if rewritten else offset)
                if (data := file.read(PIECE_BYTES)) or rewritten:
                    pieces.append(Piece(*self._ids, path.name, offset, data))
        return pieces

    def sent(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            seam = self._sent[piece.name][1] if piece.offset else b""
            self._sent[piece.name] = piece.offset + len(piece.data), (seam + piece.data)[-SEAM_BYTES:]
