"""From a repository's URL to its forge."""

import os
import re
from collections.abc import Mapping

from orchestrator.forges.access import Access
from orchestrator.forges.addresses import Address, address_of
from orchestrator.forges.interface import Forge, ForgeError
from orchestrator.forges.tokens import GITHUB, PUBLIC_GITEAS, gitea_token, github_token, site_in

KINDS = {"github": "github", "gitea": "gitea", "forgejo": "gitea"}
SITE_VARIABLES = {"GITEA_URL": "gitea", "FORGEJO_URL": "gitea", "GH_HOST": "github"}
NAME = r"(?!\.\.?(?:/|$))[\w.-]+"
REPOSITORY = re.compile(rf"(?:(?P<prefix>.+)/)?(?P<owner>{NAME})/(?P<name>{NAME})", re.ASCII)


def forge_for(url: str, kind: str = "", environment: Mapping[str, str] = os.environ) -> Forge | None:
    """None for a remote that is plain git. Makes no request."""
    if kind and kind not in KINDS:
        raise ForgeError(f"{kind!r} is not a kind of forge", f"use one of {', '.join(KINDS)}")
    address = address_of(url)
    found = _site(address, KINDS.get(kind), environment) if address else None
    if not address or not found:
        return None
    kind, site = found
    path = REPOSITORY.fullmatch(address.path.removesuffix(".git"))
    if not path or (path["prefix"] or "") not in ("", site.path):
        raise ForgeError(
            f"{address.url} does not name a repository", f"write it as {site.url}/OWNER/REPOSITORY"
        )
    token = (github_token if kind == "github" else gitea_token)(site, environment)
    access = Access(site.url, _api(kind, site), path["owner"], path["name"], *token)
    # The clients are slow to import, and most commands need neither.
    if kind == "github":
        from orchestrator.forges.github import GitHubForge

        return GitHubForge(access)
    from orchestrator.forges.gitea import GiteaForge

    return GiteaForge(access)


def _site(address: Address, kind: str | None, environment: Mapping[str, str]) -> tuple[str, Address] | None:
    if address.host in (GITHUB.host, "www.github.com", "ssh.github.com"):
        return "github", GITHUB
    named = [(its_kind, site_in(environment, variable)) for variable, its_kind in SITE_VARIABLES.items()]
    for its_kind, site in [*(("gitea", site) for site in PUBLIC_GITEAS), *named]:
        if site and address.is_on(site) and (kind in (None, its_kind) or site in PUBLIC_GITEAS):
            return its_kind, site
    if not kind:
        return None
    if address.scheme == "ssh":
        return kind, Address("https", address.host, None, "")
    return kind, Address(address.scheme, address.host, address.port, "/".join(address.path.split("/")[:-2]))


def _api(kind: str, site: Address) -> str:
    if kind == "gitea":
        return f"{site.url}/api/v1"
    if site == GITHUB or site.host.endswith(".ghe.com"):
        return f"https://api.{site.host}"
    return f"{site.url}/api/v3"
