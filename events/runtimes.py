"""The kinds of agent. The CLI names them in its help, so this imports only the standard library."""

from enum import StrEnum


class Runtime(StrEnum):
    CODEX = "codex_cli"
    CLAUDE = "claude_code"
    GEMINI = "gemini_cli"
    QWEN = "qwen_code"
    OPENCODE = "opencode"
    GOOSE = "goose_code"
    ACP = "acp"
    COMMAND = "command"


VENDORS = {"codex": Runtime.CODEX, "claude": Runtime.CLAUDE}
BUILT_IN_AGENTS = VENDORS | {
    "gemini": Runtime.GEMINI,
    "qwen": Runtime.QWEN,
    "opencode": Runtime.OPENCODE,
    "goose": Runtime.GOOSE,
}
"""These need no declaring. Each is named as its program is."""

ACP_RUNTIMES = (Runtime.GEMINI, Runtime.QWEN, Runtime.OPENCODE, Runtime.GOOSE, Runtime.ACP)
"""They speak the Agent Client Protocol, and Helix confines them itself."""
