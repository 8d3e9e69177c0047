"""The `board` program. It leaves a request in its card's spool, rings the bell there, and waits.

Claude's hooks run it outside the sandbox, on a folder that the agent can write, so it follows no link there.
"""

import json
import os
import stat
import sys
import time

from orchestrator.domain.controls import plain
from orchestrator.incard import grammar

CARD, SPOOL = "BIKUBE_CARD_ID", "BIKUBE_SOCKET"
BELL, REQUEST, REPLY = "bell", ".request", ".reply"
NAME_BYTES = 8
PATIENCE_SECONDS = 5
WORK_SECONDS = 60
"""For a request that Helix has taken. Giving up on it sooner would invite a second, equal one."""
_NOT_RUNNING = "Helix is not running"
_NO_ANSWER = "no answer from Helix"


class Refused(Exception):
    pass


def main() -> int:
    try:
        command = grammar.parse(sys.argv[1:])
        if command.verb == "help":
            return _say(1, grammar.USAGE, 0)
        if not os.environ.get(CARD):
            raise Refused("not running inside a Helix card")
        reply = json.loads(_exchange(_request(command)))
        if not reply["ok"]:
            raise grammar.Misuse if reply["code"] == 2 else Refused(reply["error"])
        return _say(1, reply["output"], 0)
    except grammar.Misuse:
        return _say(2, grammar.USAGE, 2)
    except Refused as why:
        return _say(2, f"board: {why}\n", 1)
    except OSError as error:
        return _say(2, f"board: can't reach Helix: {error.strerror}\n", 1)
    except (ValueError, KeyError, TypeError):
        return _say(2, f"board: {_NO_ANSWER}\n", 1)
    except KeyboardInterrupt:
        return 130


def _say(descriptor: int, text: str, code: int) -> int:
    """In UTF-8 whatever the locale, and quietly to a reader that has gone. No text steers a terminal."""
    if os.isatty(descriptor):
        text = plain(text)
    try:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(text.encode(errors="replace"))
    except OSError:
        pass
    return code


def _request(command: grammar.Command) -> bytes:
    argv = [os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]]
    request: dict[str, object] = {"v": 1, "argv": argv}
    if (file := command.description_file) is not None:
        request["text"] = _description(file)
    if command.verb in ("usage", "hook"):
        from orchestrator.incard import claude_hooks

        try:
            if command.verb == "hook":
                request |= claude_hooks.report(sys.stdin.buffer.read())
            else:
                request["context"] = claude_hooks.context_in(command.operands[1])
        except OSError as error:
            raise Refused(f"can't read {error.filename or 'stdin'}") from None
    sent = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    if grammar.is_too_long(argv) or len(sent) > grammar.REQUEST_BYTES:
        raise Refused(grammar.TOO_LONG)
    return sent


def _description(file: str) -> str:
    name = "stdin" if file == "-" else file
    try:
        with open(0 if file == "-" else file, "rb") as source:
            content = source.read(grammar.REQUEST_BYTES + 1)
        text = content.decode("utf-8-sig").rstrip() if len(content) <= grammar.REQUEST_BYTES else None
    except OSError:
        raise Refused(f"can't read {name}") from None
    except UnicodeError:
        raise Refused(f"{name} is not UTF-8 text") from None
    if text is None or len(text) > grammar.DESCRIPTION_CHARACTERS:
        raise Refused(grammar.LONG_DESCRIPTION)
    if "\0" in text:
        raise Refused(f"{name} is not UTF-8 text")
    return text


def _exchange(sent: bytes) -> bytes:
    try:
        spool = os.open(os.environ.get(SPOOL, ""), os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        # This fails at once if nobody has the other end.
        bell = os.open(BELL, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=spool)
    except PermissionError:
        raise
    except OSError:
        raise Refused(_NOT_RUNNING) from None
    if not stat.S_ISFIFO(os.fstat(bell).st_mode):
        raise Refused(_NOT_RUNNING)
    name = os.urandom(NAME_BYTES).hex()
    with open(
        os.open(name + REQUEST, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=spool), "wb"
    ) as file:
        file.write(sent)
    try:
        os.write(bell, f"{name}\n".encode())
        if (reply := _await(spool, bell, name, PATIENCE_SECONDS)) is not None:
            return reply
    finally:
        # Whoever removes the request has it, so one that is given up is never carried out later.
        withdrawn = _remove(spool, name + REQUEST)
    if withdrawn or (reply := _await(spool, bell, name, WORK_SECONDS)) is None:
        raise Refused(_NO_ANSWER)
    return reply


def _await(spool: int, bell: int, name: str, seconds: float) -> bytes | None:
    began, gone = time.monotonic(), False
    while (waited := time.monotonic() - began) < seconds:
        try:
            with open(
                os.open(name + REPLY, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=spool), "rb"
            ) as file:
                _remove(spool, name + REPLY)
                return file.read()
        except FileNotFoundError:
            if gone:
                raise Refused(_NOT_RUNNING) from None
        time.sleep(min(max(waited / 8, 0.0003), 0.1))
        gone = waited > 0.5 and not _is_heard(bell)
    return None


def _is_heard(bell: int) -> bool:
    try:
        os.write(bell, b"\n")
    except OSError as error:
        return not isinstance(error, BrokenPipeError)
    return True


def _remove(spool: int, name: str) -> bool:
    try:
        os.unlink(name, dir_fd=spool)
    except FileNotFoundError:
        return False
    return True
