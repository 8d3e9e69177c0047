"""What every event is, and how one is turned into stored text and back."""

from collections.abc import Callable
from typing import Any, ClassVar

import msgspec

from events.errors import HelixError
from events.values import Value

TYPES: dict[str, type["Event"]] = {}

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]


class Event(Value, frozen=True):
    """A fact about the work. A field whose name ends in `_at` holds milliseconds since the epoch.

    A new field with a default needs nothing more. For any other change, append to `upgrades` a function
    from the last stored shape to the new one: stored events are never rewritten, only upgraded as read.
    """

    upgrades: ClassVar[tuple[Upgrade, ...]] = ()

    def __init_subclass__(cls) -> None:
        TYPES[cls.__name__] = cls

    @classmethod
    def schema_version(cls) -> int:
        return len(cls.upgrades) + 1


class Recorded(Value, frozen=True):
    """An event in its place in the log. Its stream is the id of the card or project that it is about."""

    position: int
    stream: str
    version: int
    project_id: str
    at: int
    actor: str
    cause: int | None
    event: Event


class UnknownEvent(HelixError):
    def __init__(self, name: str, schema_version: int) -> None:
        super().__init__(
            f"the log holds a {name} event of schema version {schema_version}, from a newer Helix",
            "upgrade Helix",
        )


class _Decoders(dict[tuple[str, int], Callable[[str], Event]]):
    def __missing__(self, key: tuple[str, int]) -> Callable[[str], Event]:
        name, schema_version = key
        kind = TYPES.get(name)
        if kind is None or not 1 <= schema_version <= kind.schema_version():
            raise UnknownEvent(name, schema_version)
        upgrades = kind.upgrades[schema_version - 1 :]

        def upgraded(text: str) -> Event:
            data = msgspec.json.decode(text)
            for upgrade in upgrades:
                data = upgrade(data)
            return msgspec.convert(data, kind)

        self[key] = upgraded if upgrades else msgspec.json.Decoder(kind).decode
        return self[key]


DECODERS = _Decoders()
"""By type name and schema version: a function from stored text to today's event."""


def encode(event: Event) -> str:
    return msgspec.json.encode(event).decode()
