"""A message and a file, left in the database for another host.

The table is unlogged, so transcripts and packs cost no WAL. A crash empties it, and callers send again.
"""

import os
from pathlib import Path
from typing import Literal

import msgspec
import sqlalchemy as sa

from orchestrator.operations.hosts import notify

PIECE_BYTES = 4 << 20
REPLY = ".reply"

_PUT = sa.text(
    "INSERT INTO parcels (call, number, message, data) VALUES (:call, :number, :message, :data) "
    "ON CONFLICT (call, number) DO UPDATE SET message = excluded.message, data = excluded.data"
)
_GET = sa.text("SELECT message, data FROM parcels WHERE call = :call AND number = :number")
_DROP = sa.text("DELETE FROM parcels WHERE call = :call")
_EITHER = sa.text("SELECT count(*) FROM parcels WHERE call IN (:call, :reply) AND number = 0")
_UNANSWERED = sa.text(f"SELECT call FROM parcels WHERE number = 0 AND call NOT LIKE '%{REPLY}' ORDER BY call")
_ABANDONED = sa.text("DELETE FROM parcels WHERE sent_at < now() - interval '1 hour'")


class Parcel(msgspec.Struct, frozen=True):
    body: bytes = b""
    sender: str = ""
    """The channel on which it waits."""
    file_bytes: int = 0
    refusal: Literal["failed", "unreachable", "ended"] | None = None
    error: str = ""
    hint: str | None = None


def channel_of(holder: str) -> str:
    return f"helix_{holder}"


def put(db: sa.Connection, call: str, parcel: Parcel, file: Path | None, channel: str) -> None:
    """The first piece is written last, so a parcel that can be seen is whole."""
    first, size = b"", 0
    if file:
        with file.open("rb") as source:
            size = os.fstat(source.fileno()).st_size
            first = source.read(min(PIECE_BYTES, size))
            for number, start in enumerate(range(PIECE_BYTES, size, PIECE_BYTES), 1):
                data = source.read(min(PIECE_BYTES, size - start))
                db.execute(_PUT, {"call": call, "number": number, "message": b"", "data": data})
    message = msgspec.msgpack.encode(msgspec.structs.replace(parcel, file_bytes=size))
    db.execute(_PUT, {"call": call, "number": 0, "message": message, "data": first})
    notify(db, channel, call)


def get(db: sa.Connection, call: str, file: Path | None) -> Parcel | None:
    if not (row := db.execute(_GET, {"call": call, "number": 0}).first()):
        return None
    parcel = msgspec.msgpack.decode(row.message, type=Parcel)
    if file:
        with file.open("wb") as target:
            target.write(row.data)
            for number, _ in enumerate(range(PIECE_BYTES, parcel.file_bytes, PIECE_BYTES), 1):
                if not (row := db.execute(_GET, {"call": call, "number": number}).first()):
                    drop(db, call)
                    return None
                target.write(row.data)
    return parcel


def drop(db: sa.Connection, call: str) -> None:
    db.execute(_DROP, {"call": call})


def is_under_way(db: sa.Connection, call: str) -> bool:
    return bool(db.scalar(_EITHER, {"call": call, "reply": call + REPLY}))


def unanswered(db: sa.Connection) -> list[str]:
    db.execute(_ABANDONED)
    return list(db.scalars(_UNANSWERED))
