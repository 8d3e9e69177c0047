"""Which token is meant for which site.

A project file can name any host, so only the environment can tie a token to a self-hosted forge.
"""

import re
import shutil
import subprocess
from collections.abc import Mapping

from orchestrator.forges.addresses import Address, address_of
from orchestrator.forges.interface import ForgeError

GH_TIMEOUT_SECONDS = 10
GITHUB = Address("https", "github.com", None, "")
PUBLIC_GITEAS = (Address("https", "codeberg.org", None, ""), Address("https", "gitea.com", None, ""))


def site_in(environment: Mapping[str, str], variable: str) -> Address | None:
    value = environment.get(variable, "").strip()
    site = address_of(value if "://" in value else f"https://{value}")
    return site if site and site.scheme != "ssh" else None


def github_token(site: Address, environment: Mapping[str, str]) -> tuple[str, str]:
    """The token, and where it came from."""
    if site == GITHUB:
        found = _first(environment, ["GH_TOKEN", "GITHUB_TOKEN"]) or _from_gh(environment)
        hint = "set GH_TOKEN, or run `gh auth login`"
    else:
        named = site == site_in(environment, "GH_HOST")
        found = _first(environment, ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"] if named else [])
        hint = f"set GH_ENTERPRISE_TOKEN, and GH_HOST={site.url.removeprefix('https://')}"
    return _checked(found, site, hint)


def gitea_token(site: Address, environment: Mapping[str, str]) -> tuple[str, str]:
    """The token, and where it came from."""
    names = []
    for own, other in (("GITEA", "FORGEJO"), ("FORGEJO", "GITEA")):
        tie = next((name for name in (f"{own}_URL", f"{other}_URL") if environment.get(name)), None)
        if tie == f"{other}_URL" and environment.get(f"{other}_TOKEN"):
            tie = None
        if site == site_in(environment, tie) if tie else site in PUBLIC_GITEAS:
            names.append(f"{own}_TOKEN")
    if site.host == "codeberg.org":
        names.reverse()
    hint = f"set GITEA_TOKEN and GITEA_URL={site.url}, or FORGEJO_TOKEN and FORGEJO_URL"
    return _checked(_first(environment, names), site, hint)


def _first(environment: Mapping[str, str], names: list[str]) -> tuple[str, str] | None:
    return next(((token, name) for name in names if (token := environment.get(name, "").strip())), None)


def _from_gh(environment: Mapping[str, str]) -> tuple[str, str] | None:
    program = shutil.which("gh", path=environment.get("PATH", ""))
    if not program:
        return None
    try:
        answer = subprocess.run(
            [program, "auth", "token", "--hostname", GITHUB.host],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GH_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    token = answer.stdout.decode(errors="replace").strip()
    return (token, "`gh auth token`") if token else None


def _checked(found: tuple[str, str] | None, site: Address, hint: str) -> tuple[str, str]:
    if not found:
        raise ForgeError(f"there is no token for {site.url}", hint)
    # An HTTP library would quote a malformed header, token and all, in its error.
    if not re.fullmatch(r"[!-~]+", found[0]):
        raise ForgeError(f"the token from {found[1]} has a space or a character that no token has", hint)
    return found
