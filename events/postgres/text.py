"""Makes PostgreSQL's text behave as SQLite's, for every table and query at once."""

import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn

_ESCAPED = re.compile("\x01([\x01\x02])")


class _Escaping(Dumper):
    """PostgreSQL's text cannot hold NUL. This escape keeps the order of texts, and leaves JSON as it is."""

    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(b"\x01", b"\x01\x02").replace(b"\x00", b"\x01\x01")


class _Unescaping(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _ESCAPED.sub(lambda found: chr(ord(found[1]) - 1), text) if "\x01" in text else text


def adapt(connection: psycopg.Connection[Any]) -> None:
    connection.adapters.register_dumper(str, _Escaping)
    for name in ("text", "varchar"):
        connection.adapters.register_loader(name, _Unescaping)


@compiles(CreateColumn, "postgresql")
def _ordered_by_bytes(create: CreateColumn, compiler: Any, **options: Any) -> str:
    """A language's collation ignores punctuation, and so would break the search for an id's prefix."""
    column: str = compiler.visit_create_column(create, **options)
    return re.sub(r" (VARCHAR(\(\d+\))?|TEXT)(?= |$)", r'\g<0> COLLATE "C"', column, count=1)
