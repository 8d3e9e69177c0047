"""Puts `board` in the home, where no agent can change it, and on the PATH of a card."""

import json
import os
import shlex
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from orchestrator.home import Home
from orchestrator.incard import client
from orchestrator.incard.client import CARD, SPOOL

BIN, CLAUDE_SETTINGS = "BIKUBE_BIN", "BIKUBE_CLAUDE_SETTINGS"
VARIABLES = (CARD, SPOOL, BIN, CLAUDE_SETTINGS)
_SETTINGS_FILE = "claude-settings.json"
_HOOKED = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Notification", "Stop")
# Claude obeys a hook's output and exit code, and the agent can forge a reply in its spool.
_HOOK = {"type": "command", "command": f'"${BIN}/board" hook >/dev/null 2>&1 || :', "timeout": 10}
CLAUDE_HOOKS = {event: [{"hooks": [_HOOK]}] for event in _HOOKED}


def bin_folder(home: Home) -> Path:
    return home.root / "bin"


def board_variables(home: Home, spool: Path, card_id: str, environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to `environment`. It makes nothing on disk."""
    folder = bin_folder(home)
    return {
        CARD: card_id,
        SPOOL: str(spool),
        BIN: str(folder),
        CLAUDE_SETTINGS: str(folder / _SETTINGS_FILE),
        "PATH": os.pathsep.join((str(folder), environment.get("PATH") or os.defpath)),
    }


def install(home: Home) -> None:
    """Writes only what is missing, or was written by another installation."""
    for name, (content, mode) in _files().items():
        path = bin_folder(home) / name
        with suppress(FileNotFoundError):
            if path.read_bytes() == content:
                continue
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f".{name}.{os.getpid()}.{threading.get_ident()}")
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(path)


@cache
def _files() -> dict[str, tuple[bytes, int]]:
    """`-I` keeps the worktree's modules and Python settings out, and `-S` saves most of Python's start."""
    packages = str(Path(__file__).resolve().parents[2])
    code = f"import sys; sys.path.append({packages!a}); from {client.__name__} import main; sys.exit(main())"
    command = shlex.join([os.path.realpath(sys.executable), "-I", "-S", "-c", code])
    return {
        "board": (os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'), 0o755),
        _SETTINGS_FILE: (json.dumps({"hooks": CLAUDE_HOOKS}, indent=2).encode(), 0o644),
    }
