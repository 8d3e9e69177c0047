"""The files that a browser loads. They hold no data, so they need no session."""

from functools import cache
from pathlib import Path

from orchestrator.web.joining import joined

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}


def content(name: str) -> bytes | None:
    """By its path under `/static/`, which is looked up, and never joined to a folder."""
    if name == "board.js":
        return joined(*_texts("js/").items()).encode()
    if name == "board.css":
        return "\n".join(_texts("styles/").values()).encode()
    path = _files().get(name)
    return path.read_bytes() if path else None


def _texts(folder: str) -> dict[str, str]:
    return {name: path.read_text("utf-8") for name, path in _files().items() if name.startswith(folder)}


@cache
def _files() -> dict[str, Path]:
    found = sorted(path for path in STATIC.rglob("*") if path.suffix in MEDIA_TYPES)
    return {path.relative_to(STATIC).as_posix(): path for path in found}
