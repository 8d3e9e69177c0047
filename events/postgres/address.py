"""From a URL to a connection. No message holds the URL, or any piece of its password."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from events.database import LOCK_WAIT_SECONDS, StoreError
from events.postgres import text

SILENT_PEER_SECONDS = 10
_ENCODE_HINT = "write it as postgresql://USER:PASSWORD@HOST/DATABASE, with @ as %40, / as %2F and % as %25"

_DEFAULTS = {
    "fallback_application_name": "helix",
    "connect_timeout": 5,
    "keepalives_idle": SILENT_PEER_SECONDS - 6,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": SILENT_PEER_SECONDS * 1000,
}
_SESSION = {
    "lock_timeout": LOCK_WAIT_SECONDS * 1000,
    "tcp_keepalives_idle": _DEFAULTS["keepalives_idle"],
    "tcp_keepalives_interval": _DEFAULTS["keepalives_interval"],
    "tcp_keepalives_count": _DEFAULTS["keepalives_count"],
    "tcp_user_timeout": _DEFAULTS["tcp_user_timeout"],
    # Every query has its index. A plan that was made while a table was small would go on scanning it.
    "enable_seqscan": "off",
    # Unlike an index scan, it reads the entries of old rows again and again until they are vacuumed.
    "enable_bitmapscan": "off",
    "jit": "off",
}


class Address:
    def __init__(self, url: str, *, durable: bool = True) -> None:
        rest = url.partition("://")[2]
        credentials = rest.rpartition("@")[0]
        # libpq would take a piece of such a password for the host or the database, and name it in errors.
        if re.search("[@/]", credentials):
            raise StoreError("HELIX_DATABASE_URL is not valid: it has a stray @ or /", _ENCODE_HINT)
        try:
            given = conninfo_to_dict(f"postgresql://{rest}")
        except (psycopg.Error, UnicodeError):
            raise StoreError(
                "HELIX_DATABASE_URL is not valid: it has a stray character or an unknown parameter",
                _ENCODE_HINT,
            ) from None
        self._parameters: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "UTF8"}
        self._session = _SESSION if durable else _SESSION | {"synchronous_commit": "off"}
        host, port, database = (
            given.get(key) or os.environ.get(variable, "")
            for key, variable in (("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDATABASE"))
        )
        self.name = f'"{database or given.get("user", "")}" at {host or "localhost"}:{port or 5432}'

    def connect(self) -> psycopg.Connection[Any]:
        """Transactions are begun by hand, which saves a round trip for each."""
        connection = psycopg.connect(**self._parameters, autocommit=True)
        try:
            connection.execute(";".join(f"SET {name} = {to}" for name, to in self._session.items()).encode())
        except BaseException:
            connection.close()
            raise
        text.adapt(connection)
        return connection
