"""The addresses at which a browser may use the board, and what its pages may load and run."""

import re
from collections.abc import Mapping

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
"""On any port, since a tunnel or a container may publish the service on another."""

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
SAFETY_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_our_host(headers: Mapping[str, str], public_url: str) -> bool:
    """A stranger's name that resolves to this machine is not."""
    host = headers.get("host", "").lower()
    return bool(_LOOPBACK.fullmatch(host) or (public_url and host == public_url.partition("://")[2]))


def is_from_elsewhere(headers: Mapping[str, str], public_url: str) -> bool:
    """Whether a page of another origin sent the request. Another port of this host is another origin."""
    origin, host = headers.get("origin"), headers.get("host", "").lower()
    if origin is None:
        return False
    return not (
        (public_url and origin == public_url) or (_LOOPBACK.fullmatch(host) and origin == f"http://{host}")
    )
