"""A card of an SSH project: one connection of the user's own ssh, which also carries `board`."""

import secrets
import shlex
import socketserver
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from events.config import AgentConfig, Runtime, Ssh
from orchestrator.domain.card import Card
from orchestrator.incard.grammar import TOO_LONG
from orchestrator.incard.wire import Answer, Request
from workers.agents.acp.profiles import interactive
from workers.takeover.conversations import resumable_id
from workers.takeover.programs import first_words

SHELL = 'exec "$SHELL"'
VERBS = frozenset({"move", "status", "activity", "session", "description"})
REQUEST_BYTES = 64 << 10
REQUEST_SECONDS = 5
_SCRIPTS = Path(__file__).with_name("remote")
# Each is something that the user's own config might say, and that would break the session. A shared
# connection would keep the forward after it.
_OPTIONS = ("ExitOnForwardFailure=no", "ClearAllForwardings=no", "RemoteCommand=none", "ControlPath=none")


def agent_line(agent: AgentConfig, card: Card) -> str:
    """The host's own agent, with the user's settings and login there."""
    resumed, words = resumable_id(agent, card.conversation), shlex.join(first_words(card))
    model = shlex.join(["--model", agent.model] if agent.model else [])
    if agent.runtime is Runtime.CLAUDE:
        fresh = f'exec claude --settings "$BIKUBE_CLAUDE_SETTINGS" {model}'
        files, again = (
            f'"${{CLAUDE_CONFIG_DIR:-$HOME/.claude}}"/projects/*/{resumed}.jsonl',
            f"{fresh} --resume",
        )
    elif agent.runtime is Runtime.CODEX:
        fresh = f"exec codex {model}"
        files, again = f'"${{CODEX_HOME:-$HOME/.codex}}"/sessions/*/*/*/*-{resumed}.jsonl', f"{fresh} resume"
    else:
        argv = interactive(agent, resumed)
        return f"exec {shlex.join(argv)}" if argv else SHELL
    resume = f'for saved in {files}; do [ -e "$saved" ] && {again} {resumed}; done\n' if resumed else ""
    return f"{resume}{fresh} {words}"


def command(ssh: Ssh, card_id: str, program: str, socket: Path) -> list[str]:
    """`program` is a line of shell. The socket there is in /tmp, since sshd binds it before anything runs."""
    there = f"/tmp/helix-board-{secrets.token_hex(12)}.sock"
    board, hooks = ((_SCRIPTS / name).read_text() for name in ("board.sh", "claude.json"))
    values = {"directory": ssh.directory, "board": board, "hooks": hooks, "program": program}
    exported = {"BIKUBE_CARD_ID": card_id, "HELIX_CARD_ID": card_id, "BIKUBE_SOCKET": there}
    lines = [f"{name}={shlex.quote(value)}" for name, value in (values | exported).items()]
    script = "\n".join([*lines, f"export {' '.join(exported)}", (_SCRIPTS / "session.sh").read_text()])
    options = [word for option in _OPTIONS for word in ("-o", option)]
    terminal = "-t" if sys.stdin.isatty() else "-T"
    return ["ssh", terminal, *options, "-R", f"{there}:{socket}", "--", ssh.host, _for_any_shell(script)]


def _for_any_shell(script: str) -> str:
    """ssh hands its command to the login shell there, and fish and csh do not quote as sh does."""
    plain = b" .,:/=_-"
    text = "".join(
        chr(byte) if bytes([byte]).isalnum() or byte in plain else f"\\{byte:03o}" for byte in script.encode()
    )
    return f"""exec /bin/sh -c 'eval "$(printf "{text}")"'"""


@contextmanager
def listening(answer: Answer) -> Iterator[Path]:
    """Whoever is root on the host can write to it, so what arrives is bounded, and is one card's word."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = REQUEST_SECONDS

        def handle(self) -> None:
            with suppress(OSError):
                self.wfile.write(_reply_to(self.rfile.read(REQUEST_BYTES + 1), answer))

    # The home's path may be too long for a socket, or hold a colon, which `-R` would split at.
    with tempfile.TemporaryDirectory(prefix="helix-", dir="/tmp") as folder:
        path = Path(folder, "board.sock")
        with socketserver.UnixStreamServer(str(path), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield path
            finally:
                server.shutdown()


def _reply_to(data: bytes, answer: Answer) -> bytes:
    if len(data) > REQUEST_BYTES:
        return f"1\nboard: {TOO_LONG}\n".encode()
    reply = answer(Request(data.decode(errors="replace").split("\0")[:-1]))
    if reply.ok:
        return f"0\n{reply.output}".encode(errors="replace")
    return b"2\n" if reply.code == 2 else f"1\nboard: {reply.error}\n".encode(errors="replace")
