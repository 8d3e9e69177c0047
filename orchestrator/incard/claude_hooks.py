"""What `board` reads for claude's hooks: their input, and the conversation's transcript."""

import json
import os
import stat

WINDOW, LARGE_WINDOW = 200_000, 1_000_000
_TAIL_BYTES = 1 << 20
_DOING_CHARACTERS = 400
_SENT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_FILE_TOOLS = {"Read": "Reading", "Edit": "Editing", "Write": "Writing", "NotebookEdit": "Editing"}
_MEASURED = ("PostToolUse", "Stop")


def report(sent: bytes) -> dict[str, object]:
    """The fields of a request."""
    given = _object(sent)
    event, tool = str(given.get("hook_event_name", "")), str(given.get("tool_name", ""))
    fields: dict[str, object] = {
        "hook": {
            "event": event,
            "tool": tool,
            "doing": _doing(tool, given.get("tool_input"))[:_DOING_CHARACTERS],
            "conversation": str(given.get("session_id", "")),
            "notification": str(given.get("notification_type", "")),
        }
    }
    if event in _MEASURED and os.path.isfile(transcript := str(given.get("transcript_path"))):
        fields["context"] = context_in(transcript)
    return fields


def context_in(transcript: str) -> dict[str, int] | None:
    """As of its last answer. Only the end is read, so a hook costs the same in any conversation."""
    with open(os.open(transcript, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode):
            raise OSError(0, "not a file", transcript)
        file.seek(max(found.st_size - _TAIL_BYTES, 0))
        lines = file.read(_TAIL_BYTES).splitlines()
    for line in reversed(lines):
        match _object(line) if b'"usage"' in line else None:
            case {"isSidechain": True} | {"message": {"model": "<synthetic>"}}:
                continue
            case {"type": "assistant", "message": {"usage": dict(usage), **message}}:
                sent, written = (
                    sum(_count(usage.get(key)) for key in _SENT),
                    _count(usage.get("output_tokens")),
                )
                # A transcript does not give the model's window.
                large = sent + written > WINDOW or "[1m]" in str(message.get("model"))
                window = LARGE_WINDOW if large else WINDOW
                return {
                    "tokens": sent + written,
                    "window": window,
                    "input_tokens": sent,
                    "output_tokens": written,
                }
    return None


def _doing(tool: str, arguments: object) -> str:
    """Never a command's own text, which may hold a secret."""
    match arguments:
        case {"file_path": str(path)} | {"notebook_path": str(path)} if tool in _FILE_TOOLS:
            return f"{_FILE_TOOLS[tool]} {os.path.basename(path)}"
        case {"description": str(description)} if description:
            return description
    return {"Bash": "Running a command", "Grep": "Searching", "Glob": "Searching"}.get(tool, "")


def _object(text: bytes) -> dict[str, object]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0
