"""What `codex exec --json` writes."""

from events.values import Outage, Outcome, Usage
from workers.agents import rendering
from workers.agents.adapter import Story, outage
from workers.agents.interface import Report
from workers.agents.metering import count
from workers.agents.prose import classify
from workers.agents.records import Record, parse
from workers.processes.bubblewrap import NAMESPACES_REMEDY

LOGIN_REMEDY = "Run `codex login`, or export CODEX_API_KEY (or your provider's key) for the service."


class CodexStream:
    def __init__(self) -> None:
        self.story = Story()
        self.thread_id = ""
        self.total = Usage()
        self._last_words = ""
        self._sandbox_error = ""
        self._sandbox_worked = False

    def take(self, record: Record | str) -> str:
        match record:
            case str():
                return rendering.output(record)
            case {"type": "thread.started", "thread_id": str(thread_id)}:
                self.thread_id = thread_id
                self.story.advance()
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                self.story.retry_notice = message
                return rendering.notice(message)
            case {"item": {"type": "error", "message": str(warning)}}:
                return rendering.notice(warning)
            case {"type": "item.started" | "item.updated" | "item.completed" as phase, "item": dict(item)}:
                self.story.advance(answered=True)
                return self._completed(item) if phase == "item.completed" else _started(item)
            case {"type": "turn.completed"}:
                if isinstance(usage := record.get("usage"), dict):
                    self.total = codex_usage(usage)
                self._finish(self._success())
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._finish(classify("codex", message, LOGIN_REMEDY))
                return rendering.notice(message)
        return ""

    def _completed(self, item: Record) -> str:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                answer = parse(text)
                self._last_words, self.story.answer = text, answer if isinstance(answer, dict) else None
                return rendering.speech(text)
            case {"type": "command_execution", "aggregated_output": str(text), "exit_code": code}:
                if code and text.startswith(("bwrap: ", "sandbox-exec: ")):
                    self._sandbox_error = text
                else:
                    self._sandbox_worked = True
                return rendering.output(text) + rendering.output(f"[exit {code}]" if code else "")
            case {"type": "file_change", "changes": list(changes), "status": status}:
                self._sandbox_worked |= status == "completed"
                edits = ", ".join(f"{c.get('kind')} {c.get('path')}" for c in changes if isinstance(c, dict))
                return rendering.action(edits if status == "completed" else f"{edits} [{status}]")
        return ""

    def _success(self) -> Report:
        if self._sandbox_error and not self._sandbox_worked:
            cause = f"codex's sandbox could not run a command: {self._sandbox_error}"
            return outage(Outage.SANDBOX, cause, NAMESPACES_REMEDY)
        return Report(outcome=Outcome.SUCCEEDED, detail=self._last_words)

    def _finish(self, verdict: Report) -> None:
        self.story.verdict = verdict
        self.story.advance()


def codex_usage(fields: Record) -> Usage:
    cached = count(fields, "cached_input_tokens")
    return Usage(count(fields, "input_tokens"), cached, count(fields, "output_tokens"))


def _started(item: Record) -> str:
    match item:
        case {"type": "command_execution", "command": str(command)}:
            return rendering.action(command)
        case {"type": "mcp_tool_call", "server": str(server), "tool": str(tool)}:
            return rendering.action(f"{server}.{tool}")
    return ""
