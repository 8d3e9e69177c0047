"""The real agents, set up so that they know no login and no model but the stand-in."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from events.config import Runtime
from events.runtimes import ACP_RUNTIMES

KEY_VARIABLE = {
    Runtime.CODEX: "STANDIN_KEY",
    Runtime.GEMINI: "GEMINI_API_KEY",
    **dict.fromkeys((Runtime.CLAUDE, Runtime.QWEN, Runtime.OPENCODE), "ANTHROPIC_API_KEY"),
}
"""Without this variable the CLI is logged out."""

DUMMY_KEY = "dummy-model-key"

_TOOLS = "bash sh env git cat ls mkdir rm mv cp touch chmod sleep grep sed head tail tr cut sort uname true"
_CODEX_CONFIG = """\
model_provider = "standin"

[model_providers.standin]
name = "standin"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "STANDIN_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
"""
_ACP_PROGRAMS = {
    Runtime.GEMINI: ("gemini", "@google/gemini-cli/bundle/gemini.js"),
    Runtime.QWEN: ("qwen", "@qwen-code/qwen-code/cli.js"),
    Runtime.OPENCODE: ("opencode", "opencode-*-*/bin/opencode"),
}


def real_environment(runtime: Runtime | str, scratch: Path, standin_port: int) -> dict[str, str]:
    """A whole environment, of which nothing is inherited. Its PATH has this one agent's CLI."""
    runtime = Runtime(runtime)
    home, folder = scratch / "home", scratch / "bin"
    for path in (home, folder):
        path.mkdir(parents=True, exist_ok=True)
    programs = {name: _tool(name) for name in _TOOLS.split()} | {"python3": Path(sys.executable).resolve()}
    environment = {
        "HOME": str(home),
        "PATH": str(folder),
        "LANG": "C.UTF-8",
        KEY_VARIABLE[runtime]: DUMMY_KEY,
    }
    if runtime is Runtime.CODEX:
        programs |= {"codex": _installed("@openai/codex/bin/codex.js"), "node": _tool("node")}
        (home / ".codex").mkdir(exist_ok=True)
        (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(port=standin_port))
    elif runtime in ACP_RUNTIMES:
        name, pattern = _ACP_PROGRAMS[runtime]
        programs |= {name: _installed(pattern), "node": _tool("node")}
        if sys.platform == "linux":
            programs["bwrap"] = _tool("bwrap")
        environment |= {"SHELL": str(folder / "bash")} | _acp_settings(runtime, home, standin_port)
    else:
        programs["claude"] = _installed("@anthropic-ai/claude-code-*/claude")
        if sys.platform == "linux":
            programs |= {name: _tool(name) for name in ("bwrap", "socat")}
        environment |= {
            "SHELL": str(folder / "bash"),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{standin_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
        }
    for name, target in programs.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
    return environment


def _acp_settings(runtime: Runtime, home: Path, port: int) -> dict[str, str]:
    """Turns off statistics, updates and catalogues. What is left would meet the stand-in as its proxy."""
    url = f"http://127.0.0.1:{port}"
    variables = {"HTTPS_PROXY": url}
    settings: dict[str, object] = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    if runtime is Runtime.QWEN:
        path = home / ".qwen/settings.json"
        settings["memory"] = {"enableManagedAutoMemory": False}
        variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_MODEL": "standin"}
    elif runtime is Runtime.GEMINI:
        path = home / ".gemini/settings.json"
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        variables |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-pro"}
    else:
        path = home / ".config/opencode/opencode.json"
        settings = {
            "model": "anthropic/claude-sonnet-4-5",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
            "share": "disabled",
        }
        off = ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        variables |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))
    return variables


def _installed(pattern: str) -> Path:
    prefix = Path(
        os.environ.get("HELIX_TEST_AGENTS") or Path(__file__).parents[1] / ".tools/agents"
    ).resolve()
    found = sorted((prefix / "node_modules").glob(pattern))
    assert found, (
        f"{pattern} is missing: run `make .tools/agents/installed`, "
        "or name another npm prefix in HELIX_TEST_AGENTS"
    )
    return found[0]


def _tool(name: str) -> Path:
    found = shutil.which(name)
    assert found, f"the tests on real agents need `{name}` on the PATH"
    return Path(found).resolve()


def package_tools(environment: dict[str, str]) -> dict[str, str]:
    """Puts node and npm on that environment's PATH. Gives where this machine gets its packages from."""
    for name in ("node", "npm"):
        link = Path(environment["PATH"], name)
        link.unlink(missing_ok=True)
        link.symlink_to(_tool(name))
    passed = (
        "PIP_",
        "NPM_CONFIG_",
        "SSL_CERT_",
        "NODE_EXTRA_CA_CERTS",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
    )
    variables = {name: value for name, value in os.environ.items() if name.upper().startswith(passed)}
    questions = {
        "npm_config_registry": ["npm", "config", "get", "registry"],
        "PIP_INDEX_URL": [sys.executable, "-m", "pip", "config", "get", "global.index-url"],
    }
    for name, question in questions.items():
        if answer := subprocess.run(question, capture_output=True, text=True, timeout=60).stdout.strip():
            variables.setdefault(name, answer)
    return variables
