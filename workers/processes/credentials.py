"""Which variables hold credentials, and where the agent CLIs keep theirs."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

FORGE_CREDENTIALS = {
    "AZURE_DEVOPS_EXT_PAT",
    "BITBUCKET_TOKEN",
    "FORGEJO_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "GL_TOKEN",
}
POSTGRES_CREDENTIALS = {"PGPASSWORD", "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY"}
CLAUDE_API_KEYS = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}
CODEX_API_KEYS = {"CODEX_API_KEY", "OPENAI_API_KEY"}
_OTHER_MODEL_CREDENTIALS = {
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_ACCESS_TOKEN",
    "DASHSCOPE_API_KEY",
    "GEMINI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
}


def model_credentials(environment: Mapping[str, str]) -> set[str]:
    """The well-known names, and those that the user's own codex providers read their keys from."""
    names = CLAUDE_API_KEYS | CODEX_API_KEYS | _OTHER_MODEL_CREDENTIALS
    match codex_config(environment):
        case {"model_providers": dict(providers)}:
            for provider in providers.values():
                match provider:
                    case {"env_key": str(name)}:
                        names.add(name)
    return names


def login_files(environment: Mapping[str, str]) -> list[Path]:
    return [
        codex_home(environment) / "auth.json",
        claude_home(environment) / ".credentials.json",
        gemini_home(environment) / "oauth_creds.json",
        qwen_home(environment) / "oauth_creds.json",
        opencode_home(environment) / "auth.json",
        xdg_home(environment, "CONFIG") / "goose/secrets.yaml",
    ]


def forge_login_files(environment: Mapping[str, str]) -> list[Path]:
    home, settings = user_home(environment), xdg_home(environment, "CONFIG")
    return [
        Path(environment.get("GH_CONFIG_DIR") or settings / "gh"),
        *(settings / name for name in ("glab-cli", "tea", "git/credentials")),
        *(home / name for name in (".git-credentials", ".ssh")),
        *([Path(environment["SSH_AUTH_SOCK"])] if environment.get("SSH_AUTH_SOCK") else ()),
    ]


def postgres_login_files(url: str, environment: Mapping[str, str]) -> list[Path]:
    """Those that libpq may read for this URL, and that exist."""
    named = [environment.get(name) for name in ("PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY")]
    named += (value for key, value in parse_qsl(url.partition("?")[2]) if key in ("passfile", "sslkey"))
    usual = (user_home(environment) / name for name in (".pgpass", ".pg_service.conf", ".postgresql"))
    return [
        path
        for path in (*usual, *map(Path, filter(None, named)))
        if os.path.isfile(path) or os.path.isdir(path)
    ]


def codex_config(environment: Mapping[str, str]) -> dict[str, Any]:
    """Empty where it is missing or broken: codex itself reports the latter."""
    try:
        return tomllib.loads((codex_home(environment) / "config.toml").read_text("utf-8"))
    except (OSError, ValueError):
        return {}


def codex_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or user_home(environment) / ".codex")


def claude_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or user_home(environment) / ".claude")


def gemini_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or user_home(environment), ".gemini")


def qwen_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("QWEN_HOME") or user_home(environment) / ".qwen")


def opencode_home(environment: Mapping[str, str]) -> Path:
    return xdg_home(environment, "DATA") / "opencode"


def xdg_home(environment: Mapping[str, str], kind: str) -> Path:
    usual = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state"}[kind]
    return Path(environment.get(f"XDG_{kind}_HOME") or user_home(environment) / usual)


def user_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())
