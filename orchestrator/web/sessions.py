"""One-time sign-in links, and the sessions that they become. Both are files named by their secret's hash.

A browser sends a host's cookies to all its ports, and so to a preview that an agent wrote. A session is
therefore two secrets: the cookie, and a proof that the page keeps where only its own origin can read it.
"""

import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from orchestrator.home import Home
from orchestrator.operations.access import fingerprint

LINK_SECONDS = 10 * 60
SESSION_SECONDS = 30 * 24 * 3600


class Grant(msgspec.Struct, frozen=True):
    user: str
    key_sha256: str = ""
    """Of the API key that asked for the link, if one did. The session is worth what that key still is."""


class Session(msgspec.Struct, frozen=True):
    cookie: str
    proof: str

    @property
    def secret(self) -> str:
        return f"{self.cookie} {self.proof}"


def cookie_name(proof: str) -> str:
    """Each session has its own, so that services on two ports of one host do not sign each other out."""
    return f"helix_{fingerprint(proof)[:8]}"


class Sessions:
    def __init__(self, home: Home) -> None:
        self._root = home.root / "web"
        self._links = _Grants(self._root / "links", LINK_SECONDS)
        self._sessions = _Grants(self._root / "sessions", SESSION_SECONDS)

    def new_link(self, grant: Grant) -> str:
        token = secrets.token_urlsafe(32)
        self._links.put(token, grant)
        return token

    def redeem(self, token: str) -> Session | None:
        grant = self._links.get(token)
        # Of two that race for one link, only one can remove its file.
        if not (grant and self._links.remove(token)):
            return None
        session = Session(secrets.token_urlsafe(32), secrets.token_urlsafe(32))
        self._sessions.put(session.secret, grant)
        return session

    def grant_of(self, session: Session) -> Grant | None:
        return self._sessions.get(session.secret)

    def end(self, session: Session) -> None:
        self._sessions.remove(session.secret)

    def end_all(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root)


class _Grants:
    def __init__(self, folder: Path, seconds: int) -> None:
        self._folder, self._seconds = folder, seconds

    def put(self, secret: str, grant: Grant) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if self._has_expired(path):
                    path.unlink()
        self._path(secret).write_bytes(msgspec.json.encode(grant))

    def get(self, secret: str) -> Grant | None:
        path = self._path(secret)
        try:
            return None if self._has_expired(path) else msgspec.json.decode(path.read_bytes(), type=Grant)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def remove(self, secret: str) -> bool:
        try:
            self._path(secret).unlink()
        except FileNotFoundError:
            return False
        return True

    def _path(self, secret: str) -> Path:
        return self._folder / fingerprint(secret)

    def _has_expired(self, path: Path) -> bool:
        return path.stat().st_mtime + self._seconds < time.time()
