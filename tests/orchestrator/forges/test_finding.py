"""No request is made here: the hosts are only names."""

import subprocess
import sys

import pytest

from orchestrator.forges.finding import forge_for
from orchestrator.forges.interface import ForgeError

PUBLIC = {"GH_TOKEN": "gh", "GITHUB_TOKEN": "github", "GITEA_TOKEN": "gitea", "FORGEJO_TOKEN": "forgejo"}
OWN = PUBLIC | {
    "GITEA_URL": "https://git.example.com:3000/forge/",
    "GH_HOST": "hub.example.com",
    "GH_ENTERPRISE_TOKEN": "enterprise",
}


def reaches(url, environment, **options):
    access = forge_for(url, environment=environment, **options)._access
    assert repr(access.token) not in repr(access)
    return access.api, access.repository, access.token


@pytest.mark.parametrize(
    ("url", "environment", "api", "token"),
    [
        ("https://github.com/o/r", PUBLIC, "https://api.github.com", "gh"),
        ("http://user@GitHub.com/o/r.git/", OWN, "https://api.github.com", "gh"),
        ("git@github.com:o/r.git", {"GITHUB_TOKEN": "github\n"}, "https://api.github.com", "github"),
        ("ssh://git@ssh.github.com:443/o/r.git", PUBLIC, "https://api.github.com", "gh"),
        ("https://codeberg.org/o/r.git", PUBLIC, "https://codeberg.org/api/v1", "forgejo"),
        ("https://codeberg.org/o/r.git", OWN, "https://codeberg.org/api/v1", "forgejo"),
        ("gitea.com:o/r", PUBLIC, "https://gitea.com/api/v1", "gitea"),
        ("https://git.example.com:3000/forge/o/r", OWN, "https://git.example.com:3000/forge/api/v1", "gitea"),
        ("ssh://git@git.example.com:2222/o/r.git", OWN, "https://git.example.com:3000/forge/api/v1", "gitea"),
        ("http://hub.example.com/o/r", OWN, "https://hub.example.com/api/v3", "enterprise"),
    ],
)
def test_a_url_leads_to_its_api_with_the_token_meant_for_it(url, environment, api, token):
    assert reaches(url, environment) == (api, "o/r", token)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "../repo",
        "file:///srv/o/r.git",
        "https://example.com/o/r",
        "https://github.com.example.com/o/r",
        "https://github.com@example.com/o/r",
        "https://git.example.com:4000/o/r",
        "https://example.com:port/o/r",
    ],
)
def test_any_other_remote_is_plain_git(url):
    assert forge_for(url, environment=OWN) is None


@pytest.mark.parametrize(
    ("url", "kind", "environment", "advice"),
    [
        ("https://github.com/o/r", "", {"GH_ENTERPRISE_TOKEN": "enterprise"}, "GH_TOKEN"),
        ("https://example.com/o/r", "github", OWN, "GH_HOST=example.com"),
        ("git@example.com:o/r", "forgejo", OWN, "GITEA_URL=https://example.com"),
        ("https://example.com/o/r", "gitea", PUBLIC, "GITEA_URL=https://example.com"),
        ("https://gitea.com/o/r", "", {"GITEA_TOKEN": "t", "FORGEJO_URL": "example.com"}, "GITEA_TOKEN"),
        ("https://github.com/o/r", "", {"GH_TOKEN": "two\nlines"}, "GH_TOKEN"),
        ("https://github.com/o/r", "gitlab", PUBLIC, "forgejo"),
        ("https://github.com/o", "", PUBLIC, "OWNER/REPOSITORY"),
        ("https://github.com/../r", "", PUBLIC, "OWNER/REPOSITORY"),
        ("https://github.com/o/r/pull/1", "", PUBLIC, "OWNER/REPOSITORY"),
    ],
)
def test_a_refusal_says_what_to_set(url, kind, environment, advice):
    with pytest.raises(ForgeError) as raised:
        forge_for(url, kind, environment=environment)
    assert advice in raised.value.hint


def test_gh_is_asked_last_and_only_about_github_com(tmp_path):
    gh, environment = tmp_path / "gh", {"PATH": str(tmp_path), "GH_HOST": "hub.example.com"}
    gh.write_text('#!/bin/sh\n[ "$*" = "auth token --hostname github.com" ] && echo from-gh\n')
    gh.chmod(0o755)
    assert reaches("https://github.com/o/r", environment)[2] == "from-gh"
    assert reaches("https://github.com/o/r", environment | PUBLIC)[2] == "gh"
    with pytest.raises(ForgeError, match="no token"):
        forge_for("https://hub.example.com/o/r", environment=environment)
    gh.write_text("#!/bin/sh\necho not logged in; exit 1\n")
    with pytest.raises(ForgeError, match="no token"):
        forge_for("https://github.com/o/r", environment=environment)


def test_no_client_is_imported_until_it_is_needed():
    program = "import sys, orchestrator.forges.finding; print({'githubkit', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
