"""Downloads a project file. No key or other credential of ours goes with the request."""

import http.client
import urllib.request

from events.errors import HelixError
from orchestrator.cli.options import decoded

SECONDS = 30


def fetch_text(url: str, most_bytes: int, what: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise HelixError(f"{url} is not an http or https URL", "give a local file by its path")
    try:
        with urllib.request.urlopen(url, timeout=SECONDS) as response:
            return decoded(url, response.read(most_bytes + 1), most_bytes, what)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise HelixError(f"cannot download {url}: {error}") from None
