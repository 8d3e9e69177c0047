"""The parts of a git URL that say which forge and repository it means."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

SCP_LIKE = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:]+):(?P<path>.*)")
DEFAULT_PORTS = {"https": 443, "http": 80}


class Address(Struct, frozen=True):
    """`port` is None where it is the scheme's own."""

    scheme: str
    host: str
    port: int | None
    path: str

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}/{self.path}".rstrip("/")

    def is_on(self, site: "Address") -> bool:
        # The port of ssh says nothing about that of the web site.
        return self.host == site.host and (self.scheme == "ssh" or self.port == site.port)


def address_of(url: str) -> Address | None:
    """None for a path, and for a scheme that no forge serves."""
    if "://" not in url:
        scp = SCP_LIKE.fullmatch(url)
        return Address("ssh", scp["host"].lower(), None, scp["path"].strip("/")) if scp else None
    try:
        parts = urlsplit(url)
        port = None if parts.port == DEFAULT_PORTS.get(parts.scheme) else parts.port
    except ValueError:
        return None
    scheme = "ssh" if parts.scheme in ("git+ssh", "ssh+git") else parts.scheme
    if scheme not in ("https", "http", "ssh") or not parts.hostname:
        return None
    return Address(scheme, parts.hostname, port, parts.path.strip("/"))
