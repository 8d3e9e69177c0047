"""A moment in the log: just after a position, or a time."""

from typing import Annotated

import sqlalchemy as sa
from msgspec import Meta, Struct

from events import log


class Moment(Struct, frozen=True):
    position: int | None = None
    at: Annotated[int, Meta(ge=-(2**62), le=2**62)] = 0

    def last_position(self, db: sa.Connection) -> int:
        """The last event that had happened by then."""
        return log.position_at(db, self.at) if self.position is None else self.position

    def position_before(self, db: sa.Connection) -> int:
        """Where to read on from, so as to get what has happened since."""
        return log.position_at(db, self.at - 1) if self.position is None else self.position
