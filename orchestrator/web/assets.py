"""The files that a browser loads. They hold no data, so they need no session."""

from functools import cache
from pathlib import Path

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}
_LOADED_ON_DEMAND = "js/flow/"


@cache
def files() -> dict[str, Path]:
    """By their path under `/static/`. A request is looked up here, and never joined to a folder."""
    found = sorted(path for path in STATIC.rglob("*") if path.suffix in MEDIA_TYPES)
    return {path.relative_to(STATIC).as_posix(): path for path in found}


@cache
def page() -> str:
    """It names every module, or the browser would find them one level of imports at a time."""
    links = [f'<link rel="stylesheet" href="/static/{name}">' for name in files() if name.endswith(".css")]
    links += [
        f'<link rel="modulepreload" href="/static/{name}">'
        for name in files()
        if name.startswith(("js/", "vendor/"))
        and name.endswith(".js")
        and not name.startswith(_LOADED_ON_DEMAND)
    ]
    return (STATIC / "index.html").read_text("utf-8").replace("<!-- links -->", "\n".join(links))
