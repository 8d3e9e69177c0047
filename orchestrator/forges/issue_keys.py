"""The key that ties a card to the issue that it was imported from."""

import re

from orchestrator.forges.addresses import address_of

_KEY = re.compile(r"issue:(?P<host>[^/]+)/(?P<repository>.+)#(?P<number>\d+)")


def issue_key(repository_url: str, number: int) -> str:
    host, repository = _names(repository_url)
    return f"issue:{host}/{repository}#{number}"


def closing_line(key: str, repository_url: str) -> str:
    """What closes the card's issue from a pull request of this repository. Empty if nothing can."""
    issue, (host, repository) = _KEY.fullmatch(key), _names(repository_url)
    if not issue or issue["host"] != host:
        return ""
    return f"Closes {'' if issue['repository'] == repository else issue['repository']}#{issue['number']}"


def _names(url: str) -> tuple[str, str]:
    address = address_of(url)
    return (address.host, address.path.removesuffix(".git").lower()) if address else ("", "")
