"""The services that `HELIX_NOTIFY` names. A URL is a secret, so none appears in any message or file."""

import hashlib
import logging
import re

from events.errors import HelixError

_BETWEEN_URLS = re.compile(r"[\s,]*\s[\s,]*|,+(?=[a-z][a-z0-9+]*://)", re.I)


class Destination:
    def __init__(self, url: str, number: int) -> None:
        # Its hundred plug-ins would slow the start of every service that has no use for them.
        import apprise

        self.number = number
        self.id = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:8]
        self._apprise = apprise.Apprise()
        if not self._apprise.add(url):
            raise HelixError(
                f"HELIX_NOTIFY is not valid: Apprise cannot use its URL number {number}",
                "give Apprise URLs, such as ntfys://host/topic, with spaces between them",
            )

    def send(self, title: str, body: str) -> bool:
        return bool(self._apprise.notify(body, title, body_format="text", interpret_escapes=False))


def destinations_in(setting: str) -> list[Destination]:
    urls = [url for url in _BETWEEN_URLS.split(setting.strip(", \t\n")) if url]
    # Their complaints quote the URL.
    for name in ("apprise", "urllib3") if urls else ():
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    return [Destination(url, urls.index(url) + 1) for url in dict.fromkeys(urls)]
